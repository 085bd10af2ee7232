/** Finds and ends whole process trees. Without /proc, as on macOS, only a process group can be found. */
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";

/** Set in all that a run starts, so that a daemon is found after it has left its parent. */
export const MARKER = "ASSAY_RUN";

const KILL_DEADLINE_MS = 10_000;
/** A process that we may not stop can fork without end. `killAll` reports it. */
const MAX_STOP_ROUNDS = 20;
export const HAS_PROC = existsSync("/proc/self");

/** The process has ended, or is another user's. Any other error, such as EMFILE, must not pass for an absence. */
export function isOutOfSight(error: unknown): boolean {
  const codes: readonly unknown[] = ["ENOENT", "ESRCH", "EACCES", "EPERM"];
  return error instanceof Error && "code" in error && codes.includes(error.code);
}

/** Empty when the process has ended, or is another user's. */
export function procFile(pid: number | "self", name: string, proc = "/proc"): string {
  try {
    return readFileSync(`${proc}/${pid}/${name}`, "latin1");
  } catch (error) {
    if (isOutOfSight(error)) return "";
    throw error;
  }
}

/** The names in a folder under /proc. There are none when its process has ended, or is another user's. */
export function procFolder(path: string): string[] {
  try {
    return readdirSync(path);
  } catch (error) {
    if (isOutOfSight(error)) return [];
    throw error;
  }
}

export function listPids(proc = "/proc"): number[] {
  return procFolder(proc).map(Number).filter(Boolean);
}

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended by itself. One that we may not signal stays on the list, and is reported at the deadline.
  }
}

export interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** The letter that `ps` shows. Undefined for a process that has ended, and that its parent has not yet collected. */
  readonly state: string | undefined;
}

/** The fields of `stat` after the command's name, which may hold anything. */
function statOf(pid: number, proc?: string): string[] {
  return procFile(pid, "stat", proc).split(") ").at(-1)?.split(" ") ?? [];
}

function stateIn(stat: readonly string[]): string | undefined {
  // A process whose first thread has ended is shown as a zombie while its other threads run on.
  const hasEnded = !stat[0] || stat[0] === "X" || (stat[0] === "Z" && stat[17] === "1");
  return hasEnded ? undefined : stat[0];
}

/** Undefined for a process that has ended. */
export function stateOf(pid: number, proc?: string): string | undefined {
  return stateIn(statOf(pid, proc));
}

/** By a signal, or by a debugger. */
export function isStopped(pid: number, proc?: string): boolean {
  return stateOf(pid, proc)?.toUpperCase() === "T";
}

/** As wait(2) will give it, for a process that has ended and that its parent has not yet collected. */
export function waitStatusOf(pid: number): number {
  return Number(statOf(pid)[49]);
}

export function processOf(pid: number): Process | undefined {
  const stat = statOf(pid);
  return stat[0] ? { pid, parent: Number(stat[1]), group: Number(stat[2]), state: stateIn(stat) } : undefined;
}

export function allProcesses(): Process[] {
  return listPids().flatMap((pid) => processOf(pid) ?? []);
}

/** Tells a process from a later one with the same id. Undefined if there is none. */
export function startOf(pid: number): string | undefined {
  if (HAS_PROC) return stateOf(pid) && statOf(pid)[19];
  return (
    spawnSync("ps", ["-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env: {} }).stdout.trim() || undefined
  );
}

/** The processes that `isRoot` picks, and all their descendants. */
export function trees(isRoot: (process: Process) => boolean): number[] {
  const all = allProcesses().filter(({ state }) => state !== undefined);
  const found = new Set(all.filter(isRoot).map(({ pid }) => pid));
  for (const ancestor of found) for (const { pid, parent } of all) if (parent === ancestor) found.add(pid);
  return [...found];
}

/** A run's id takes in its lanes, which are marked as `RUN/LANE`. */
export function isMarked(pid: number, mark: string): boolean {
  return procFile(pid, "environ")
    .split("\0")
    .some((variable) => `${variable}/`.startsWith(`${MARKER}=${mark}/`));
}

/** Looks again until it finds no new process, since one may have forked before it was stopped. */
export function stopAll(find: () => number[]): void {
  const stopped = new Set<number>();
  for (let round = 0; round < MAX_STOP_ROUNDS; round += 1) {
    const running = find().filter((pid) => !stopped.has(pid));
    if (running.length === 0) return;
    for (const pid of running) {
      signal(pid, "SIGSTOP");
      stopped.add(pid);
    }
  }
}

/** All are stopped before any is killed, so that none can react to another's death or fork out of reach. */
export async function killAll(find: () => number[]): Promise<void> {
  const deadline = performance.now() + KILL_DEADLINE_MS;
  for (let pids = find(); pids.length > 0; pids = find()) {
    if (performance.now() > deadline)
      throw new Blocked("cleanup-failed", `These processes live on: ${pids.join(", ")}`);
    for (const pid of pids) signal(pid, "SIGSTOP");
    for (const pid of find()) signal(pid, "SIGKILL");
    await setTimeout(5);
  }
}

/** Picks what was spawned as a group's leader, and what that has started. */
export function startedBy(leader: number, mark: string): (process: Process) => boolean {
  return ({ pid, group }) => group === leader || isMarked(pid, mark);
}

/** Ends a process that was spawned as a group's leader, with all that it started. */
export async function killTree(leader: number, mark: string): Promise<void> {
  try {
    await killAll(() => trees(startedBy(leader, mark)));
  } finally {
    // This needs neither /proc nor a file descriptor.
    signal(-leader, "SIGKILL");
  }
}
