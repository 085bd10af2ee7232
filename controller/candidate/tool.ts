/** Runs a program of this machine, such as uv or git. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { killTree, MARKER } from "../hosting/processes.ts";
import { Tail } from "../hosting/tail.ts";

/** The run or command on whose behalf a program runs, and the signal that ends the program early. */
export interface Scope {
  readonly id: string;
  readonly signal: AbortSignal;
}

export interface Finished {
  /** 127 when there is no such program, and 128 when it was killed. */
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface ToolOptions {
  readonly input?: string;
  /** Added to the caller's environment, which holds this machine's certificates, proxies and package index. */
  readonly env?: Readonly<Record<string, string>>;
  /** For a candidate's code: the program gets `env`, and nothing of the caller's environment. */
  readonly onlyEnv?: boolean;
  /** By default not the caller's folder, where a project's settings would steer the program. */
  readonly cwd?: string;
}

export async function runTool(scope: Scope, argv: readonly string[], options: ToolOptions = {}): Promise<Finished> {
  const { id, signal } = scope;
  signal.throwIfAborted();
  const inherited = options.onlyEnv ? {} : process.env;
  const env = { ...inherited, ...options.env, [MARKER]: id };
  const child = spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...argv], { cwd: options.cwd ?? "/", env, detached: true });
  // A child that could not be spawned may have no streams.
  await once(child, "spawn");
  const stdout = new Tail(2 ** 24);
  const stderr = new Tail(2 ** 20);
  child.stdout.on("data", stdout.add);
  child.stderr.on("data", stderr.add);
  // A program that does not read its input says why by its status.
  child.stdin.on("error", () => {}).end(options.input);
  const [code] = await once(child, "close", { signal }).catch(async (error: unknown) => {
    if (child.pid) await killTree(child.pid, id);
    throw signal.reason ?? error;
  });
  const status = typeof code === "number" ? code : 128;
  return { status, stdout: String(stdout.bytes()).trim(), stderr: String(stderr.bytes()) };
}
