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
    // The process has ended. A process that we may not signal stays, and `killAll` reports it.
  }
}

export interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** The letter that `ps` shows. Undefined for a process that has ended, and that its parent has not yet collected. */
  readonly state: string | undefined;
}

/** Places in the list that `statOf` gives. proc(5) numbers the same fields from 3. */
const STAT = { state: 0, parent: 1, group: 2, threads: 17, startTime: 19, exitCode: 49 } as const;

/** The fields of `stat` after the command's name, which may hold anything. */
function statOf(pid: number, proc?: string): string[] {
  return procFile(pid, "stat", proc).split(") ").at(-1)?.split(" ") ?? [];
}

function stateIn(stat: readonly string[]): string | undefined {
  // A process whose first thread has ended is shown as a zombie while its other threads run on.
  const state = stat[STAT.state];
  const isZombie = state === "Z" && stat[STAT.threads] === "1";
  const hasEnded = !state || state === "X" || isZombie;
  return hasEnded ? undefined : state;
}

/** Undefined for a process that has ended. */
export function stateOf(pid: number, proc?: string): string | undefined {
  return stateIn(statOf(pid, proc));
}

/** Whether a signal or a debugger has stopped the process. */
export function isStopped(pid: number, proc?: string): boolean {
  return stateOf(pid, proc)?.toUpperCase() === "T";
}

/** The status that wait(2) will give, for a process that has ended and that its parent has not yet collected. */
export function waitStatusOf(pid: number): number {
  return Number(statOf(pid)[STAT.exitCode]);
}

export function processOf(pid: number): Process | undefined {
  const stat = statOf(pid);
  if (!stat[STAT.state]) return undefined;
  return { pid, parent: Number(stat[STAT.parent]), group: Number(stat[STAT.group]), state: stateIn(stat) };
}

export function allProcesses(): Process[] {
  return listPids().flatMap((pid) => processOf(pid) ?? []);
}

/** The start time, which tells a process from a later one with the same id. Undefined if there is no such process. */
export function startOf(pid: number): string | undefined {
  if (HAS_PROC) {
    const stat = statOf(pid);
    return stateIn(stat) === undefined ? undefined : stat[STAT.startTime];
  }
  const { stdout } = spawnSync("ps", ["-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env: {} });
  return stdout.trim() || undefined;
}

/** The processes that `isRoot` picks, and all their descendants. */
export function trees(isRoot: (process: Process) => boolean): number[] {
  const all = allProcesses().filter(({ state }) => state !== undefined);
  const found = new Set(all.filter(isRoot).map(({ pid }) => pid));
  // A loop over a set also visits what is added during the loop, so this reaches every generation.
  for (const ancestor of found) {
    for (const child of all.filter(({ parent }) => parent === ancestor)) found.add(child.pid);
  }
  return [...found];
}

/** A lane's mark is `RUN/LANE`, so a run's id as `mark` also matches the processes of all its lanes. */
export function isMarked(pid: number, mark: string): boolean {
  return procFile(pid, "environ")
    .split("\0")
    .some((variable) => `${variable}/`.startsWith(`${MARKER}=${mark}/`));
}

/** Looks again until it finds no new process, since a process may have forked before it was stopped. */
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

/** All processes are stopped before any is killed, so that none can react to another's death or fork out of reach. */
export async function killAll(find: () => number[]): Promise<void> {
  const deadline = performance.now() + KILL_DEADLINE_MS;
  for (let pids = find(); pids.length > 0; pids = find()) {
    if (performance.now() > deadline)
      throw new Blocked(
        "cleanup-failed",
        `These processes of the run are still alive after SIGKILL: ${pids.join(", ")}`,
      );
    for (const pid of pids) signal(pid, "SIGSTOP");
    for (const pid of find()) signal(pid, "SIGKILL");
    await setTimeout(5);
  }
}

/** Picks the processes that are in the leader's process group or carry the mark. */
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
