/** The memory cap, from outside. An rlimit would make the candidate fail a request, which a rule would hold against it. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { listPids, procFile } from "../hosting/processes.ts";

export const WATCH_INTERVAL_MS = 200;

/** NaN if the text has no such field. */
function field(text: string, name: string): number {
  return Number(new RegExp(`^${name}:?\\s+(\\d+)`, "m").exec(text)?.[1]);
}

/** Where the kernel counts its kills for want of memory: in our cgroup, which the sandbox shares, or for the machine. */
export function killCounter(): string | undefined {
  const groups = procFile("self", "cgroup");
  return [
    `/sys/fs/cgroup/memory${/:memory:(.*)/.exec(groups)?.[1]}/memory.oom_control`,
    `/sys/fs/cgroup${/^0::(.*)/m.exec(groups)?.[1]}/memory.events`,
    "/proc/vmstat",
  ].find((path) => existsSync(path) && field(readFileSync(path, "latin1"), "oom_kill") >= 0);
}

/** In KiB. Quick to read, but it counts a page once for each process that shares it. */
function resident(proc: string, pid: number): number {
  const status = procFile(pid, "status", proc);
  const sum = field(status, "RssAnon") + field(status, "RssShmem") + field(status, "VmSwap");
  return Number.isNaN(sum) ? 0 : sum;
}

/** In KiB, with shared pages split. A process can hide this figure, and then `resident` counts. */
function proportional(proc: string, pid: number): number {
  const rollup = procFile(pid, "smaps_rollup", proc);
  const sum = field(rollup, "Pss_Anon") + field(rollup, "Pss_Shmem") + field(rollup, "SwapPss");
  return sum > 0 ? sum : resident(proc, pid);
}

function makeFirstVictim(proc: string, pid: number): void {
  try {
    writeFileSync(`${proc}/${pid}/oom_score_adj`, "1000");
  } catch {
    // The process has ended. Until then it had the score that it inherited.
  }
}

/** All processes in a sandbox's /proc but the first, which is our shell. */
export function candidatePidsIn(proc: string): number[] {
  return listPids(proc).filter((pid) => pid > 1);
}

/** Gives a check that throws once the kernel has killed any process for want of memory. */
export function killCheck(counter: string): () => void {
  const kills = (): number => field(readFileSync(counter, "latin1"), "oom_kill");
  const before = kills();
  return () => {
    if (kills() !== before) throw new Blocked("out-of-memory", "The kernel killed a process for want of memory.");
  };
}

/**
 * Gives a check that throws once the processes are over the cap, or the kernel has killed any process.
 * `proc` is the sandbox's own, which lists just its processes. With no capabilities, none of them can mount over it.
 */
export function watchdog(proc: string, cap: number, counter: string): () => void {
  const checkKills = killCheck(counter);
  return () => {
    checkKills();
    const pids = candidatePidsIn(proc);
    // This is repeated, since a process may lower its own score.
    for (const pid of pids) makeFirstVictim(proc, pid);
    const total = (measure: typeof resident): number => pids.reduce((sum, pid) => sum + measure(proc, pid) * 1024, 0);
    if (total(resident) <= cap) return;
    const used = total(proportional);
    if (used > cap) {
      const mib = (bytes: number): number => Math.ceil(bytes / 2 ** 20);
      throw new Blocked(
        "memory-cap",
        `The candidate's processes used ${mib(used)} MiB, and the cap is ${mib(cap)} MiB.`,
      );
    }
  };
}
