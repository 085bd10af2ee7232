/** Runs a program of this machine, such as uv, for a run. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { killTree, MARKER } from "../hosting/processes.ts";
import { Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";

export interface Finished {
  /** 127 when there is no such program. */
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface ToolOptions {
  readonly input?: string;
  /** Added to the caller's environment, which holds this machine's certificates, proxies and package index. */
  readonly env?: Readonly<Record<string, string>>;
}

export async function tool(run: Run, argv: readonly string[], { input, env }: ToolOptions = {}): Promise<Finished> {
  run.signal.throwIfAborted();
  const child = spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...argv], {
    // Not the caller's folder, where a project's settings would steer the program.
    cwd: run.folder,
    env: { ...process.env, ...env, [MARKER]: run.plan.id },
    detached: true,
  });
  const [stdout, stderr] = [new Tail(2 ** 24), new Tail(2 ** 16)];
  child.stdout.on("data", stdout.add);
  child.stderr.on("data", stderr.add);
  // A program that does not read its input says why by its status.
  child.stdin.on("error", () => {}).end(input);
  try {
    const [code] = await run.until(once(child, "close"));
    return {
      status: typeof code === "number" ? code : 1,
      stdout: String(stdout.bytes()),
      stderr: String(stderr.bytes()),
    };
  } finally {
    if (child.pid && run.signal.aborted) await killTree(child.pid, run.plan.id);
  }
}
