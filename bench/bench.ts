/** What the parts of the benchmark share. */
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { freePort } from "../controller/hosting/free-port.ts";
import { statusOf } from "../controller/http.ts";
import { built } from "../platform/places.ts";
import { meter, type Reading } from "./meter.ts";

export const SCRATCH = mkdtempSync(join(tmpdir(), "assay-bench-"));

export function scratch(): string {
  return join(SCRATCH, randomUUID());
}

export function assay(args: readonly string[], { watched = false, env = {}, statuses = [0] } = {}): Promise<Reading> {
  return meter([process.execPath, built("bin/assay.js"), ...args], {
    watched,
    statuses,
    env: { ASSAY_HOME: join(SCRATCH, "home"), ...env },
  });
}

/** Prints a row of the table. A target that is missed sets the exit status. */
export function row(work: string, figure: string, target = "", met = true): void {
  console.log(`| ${work} | ${figure} | ${target}${met ? "" : ": MISSED"} |`);
  if (!met) process.exitCode = 1;
}

/** Starts a server with nothing around it, and gives `use` its port and the seconds that it took to be ready. */
export async function withServer<T>(
  command: (port: number) => { argv: string[]; env: Record<string, string> },
  use: (port: number, seconds: number) => Promise<T>,
): Promise<T> {
  const port = await freePort();
  const { argv, env } = command(port);
  const began = performance.now();
  const child: ChildProcess = spawn(argv[0] ?? "", argv.slice(1), { env, cwd: SCRATCH, stdio: "ignore" });
  const ended = once(child, "close");
  try {
    while ((await statusOf({ url: `http://127.0.0.1:${port}` }, "/ready", {}, 5).catch(() => 0)) !== 200) {
      if (child.exitCode !== null) throw new Error(`${argv.join(" ")} ended with ${child.exitCode}`);
      await setTimeout(25);
    }
    return await use(port, (performance.now() - began) / 1000);
  } finally {
    child.kill("SIGKILL");
    await ended;
  }
}
