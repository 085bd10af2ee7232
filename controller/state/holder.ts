/** Names a process, so that another process can tell later whether it still lives. */
import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import * as z from "zod";
import { startOf } from "../hosting/processes.ts";

export const Holder = z.object({
  /** The host and the PID namespace. A PID names a process only there, and only together with its start time. */
  place: z.string(),
  pid: z.int().positive(),
  start: z.string(),
});
export type Holder = z.infer<typeof Holder>;

function here(): string {
  const pidNamespace = existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : "";
  return `${hostname()} ${pidNamespace}`;
}

export function thisProcess(): Holder {
  return { place: here(), pid: process.pid, start: startOf(process.pid) ?? "" };
}

/** A process in another place cannot be seen. */
export function livenessOf({ place, pid, start }: Holder): "alive" | "dead" | "elsewhere" {
  if (place !== here()) return "elsewhere";
  return startOf(pid) === start ? "alive" : "dead";
}
