/** Finds and ends whole process trees. Without /proc, as on macOS, only a process group can be found. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";

/** Set in all that a run starts outside a sandbox, so that a daemon is found after it has left its parent. */
export const MARKER = "ASSAY_RUN";

const KILL_DEADLINE_MS = 10_000;

/** Empty when the process has ended, or is another user's. */
export function procFile(pid: number | "self", name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return "";
  }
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
}

export function processes(): Process[] {
  const pids = existsSync("/proc/self") ? readdirSync("/proc").map(Number).filter(Boolean) : [];
  return pids.flatMap((pid) => {
    // The command's name comes before these fields, and may hold anything.
    const fields = procFile(pid, "stat").split(") ").at(-1)?.split(" ") ?? [];
    const [state, parent, group] = fields;
    // A process whose first thread has ended is shown as a zombie while its other threads run on.
    const over = !state || (state === "Z" && fields[17] === "1");
    return over ? [] : [{ pid, parent: Number(parent), group: Number(group) }];
  });
}

/** The processes that `isRoot` picks, and all their descendants. */
export function trees(isRoot: (process: Process) => boolean): number[] {
  const all = processes();
  const found = new Set(all.filter(isRoot).map(({ pid }) => pid));
  for (const ancestor of found) for (const { pid, parent } of all) if (parent === ancestor) found.add(pid);
  return [...found];
}

export function isMarked(pid: number, run: string): boolean {
  return procFile(pid, "environ").split("\0").includes(`${MARKER}=${run}`);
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

/** Ends a process that was spawned as a group's leader, with all that it started. */
export async function killTree(leader: number, run: string): Promise<void> {
  await killAll(() => trees(({ pid, group }) => group === leader || isMarked(pid, run)));
  signal(-leader, "SIGKILL");
}
