import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Blocked } from "../evidence-schema/blocked.ts";
import { built } from "./places.ts";

export interface RoleProcess {
  /** Hands over its settings. It can be started before they are known, which hides the time that Node takes to load. */
  tell(settings: object): void;
  firstLine(): Promise<string>;
  /** Rejects if it ends with an error. */
  readonly ended: Promise<void>;
  stop(): Promise<void>;
}

/** A role in a process of its own, with an empty environment and out of reach of the terminal's Ctrl-C. */
export function startRole(role: "provider" | "verifier"): RoleProcess {
  const child = spawn(process.execPath, ["--heap-growing-percent=60", built(`programs/${role}.mjs`)], {
    env: {},
    detached: true,
  });
  let complaint = "";
  child.stderr.on("data", (chunk: Buffer) => {
    complaint = `${complaint}${chunk}`.slice(-500);
  });
  // A write to a process that has ended fails, and `ended` says why.
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([status, signal]) => {
    if (status !== 0) throw new Blocked(`${role}-lost`, `The ${role} ended (${signal ?? status}). ${complaint}`.trim());
  });
  const over = ended.catch(() => {});
  const line = once(createInterface({ input: child.stdout }), "line");
  return {
    tell: (settings) => child.stdin.write(`${JSON.stringify(settings)}\n`),
    firstLine: async () => String(await Promise.race([line, ended])),
    ended,
    stop() {
      child.kill("SIGKILL");
      return over;
    },
  };
}
