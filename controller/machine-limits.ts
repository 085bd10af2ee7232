/** This machine's limits, which a server inherits. A server that reaches one fails its requests, through no fault of its own. */
import { existsSync, readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { dirname } from "node:path";
import { Blocked } from "../evidence-schema/blocked.ts";
import type { Configuration } from "../evidence-schema/configuration.ts";
import { HAS_PROC, listPids, procFile } from "./hosting/processes.ts";
import type { Run } from "./run.ts";
import { killCheck, killCounter } from "./sandbox/watchdog.ts";
import type { Check } from "./watch.ts";

/** A process that could not be started leaves no trace, so the run is blocked as soon as fewer than this many are left. */
const SPARE_PROCESSES = 64;

/** Infinity for `unlimited`. Node has raised its limit on open files as far as it may, and its children inherit that. */
function softLimit(name: string): number {
  const digits = new RegExp(`^Max ${name} +(\\d+)`, "m").exec(procFile("self", "limits"))?.[1];
  return digits === undefined ? Infinity : Number(digits);
}

/** Each limit must leave a server all that the configuration allows. */
function checkInheritedLimits({ deadlines, limits }: Configuration): void {
  const needs = [
    { name: "open files", flag: "-n", least: 1024, unit: "files" },
    { name: "file size", flag: "-f", least: limits.storage, unit: "bytes" },
    { name: "cpu time", flag: "-t", least: deadlines.run, unit: "seconds" },
    { name: "stack size", flag: "-s", least: 2 ** 20, unit: "bytes" },
    { name: "data size", flag: "-d", least: limits.memory, unit: "bytes" },
    // A program reserves far more addresses than it uses.
    { name: "address space", flag: "-v", least: 4 * limits.memory, unit: "bytes" },
  ];
  for (const { name, flag, least, unit } of needs) {
    const limit = softLimit(name);
    if (limit >= least) continue;
    const reason = `The limit on ${name} (\`ulimit ${flag}\`) is ${limit} ${unit}, and a run needs ${least}.`;
    throw new Blocked("process-limit", reason);
  }
}

/** The first number in a file. NaN if the file has none, as when it says `max`, or if there is no such file. */
function numberIn(path: string): number {
  return existsSync(path) ? Number(/\d+/.exec(readFileSync(path, "latin1"))?.[0]) : Number.NaN;
}

function checkSpare(used: number, limit: number, source: string): void {
  if (used + SPARE_PROCESSES > limit) {
    const reason = `${used} processes and threads run, and ${source} allows ${limit}. A run needs ${SPARE_PROCESSES} to spare.`;
    throw new Blocked("process-limit", reason);
  }
}

function threadsOfUser(user: number): number {
  const counts = listPids().map((pid) => {
    const [, owner, threads] = /^Uid:\s+(\d+).*^Threads:\s+(\d+)/ms.exec(procFile(pid, "status")) ?? [];
    return Number(owner) === user ? Number(threads) : 0;
  });
  return counts.reduce((sum, count) => sum + count, 0);
}

/** The kernel does not hold the machine's root to `ulimit -u`. The root of a user namespace is another user. */
function isMachineRoot(): boolean {
  return process.getuid?.() === 0 && /^\s*0\s+0\s/.test(procFile("self", "uid_map"));
}

function threadCheck(): Check {
  const ofUser = isMachineRoot() ? Infinity : softLimit("processes");
  const kernelLimits = ["threads-max", "pid_max"].map((name) => numberIn(`/proc/sys/kernel/${name}`));
  const ofKernel = Math.min(...kernelLimits.filter((limit) => !Number.isNaN(limit)));
  return () => {
    const onMachine = Number(/\/(\d+)/.exec(readFileSync("/proc/loadavg", "latin1"))?.[1]);
    checkSpare(onMachine, ofKernel, "the kernel");
    // To count the user's threads takes long, and they cannot be more than the machine's.
    if (onMachine + SPARE_PROCESSES > ofUser) checkSpare(threadsOfUser(process.getuid?.() ?? 0), ofUser, "`ulimit -u`");
  };
}

function withAncestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...withAncestors(parent)];
}

/** The folders of our cgroup and the cgroups above it, for one kind of limit. A container sees its own cgroup at the top. */
function cgroupsFor(resource: "pids" | "memory"): string[] {
  const memberships = procFile("self", "cgroup");
  const inVersion1 = new RegExp(`:${resource}:(.*)`).exec(memberships)?.[1];
  const top = inVersion1 ? `/sys/fs/cgroup/${resource}` : "/sys/fs/cgroup";
  const own = inVersion1 ?? /^0::(.*)/m.exec(memberships)?.[1] ?? "/";
  return withAncestors(own).map((path) => (path === "/" ? top : top + path));
}

function pidCgroups(): string[] {
  return cgroupsFor("pids").filter((folder) => existsSync(`${folder}/pids.max`));
}

export interface MemoryLimit {
  readonly bytes: number;
  /** Such as "this machine". */
  readonly source: string;
}

/** The least of the machine's memory and the limits of our cgroups. Swap is left out: a server that swaps misses deadlines. */
export function memoryLimit(): MemoryLimit {
  let least: MemoryLimit = { bytes: totalmem(), source: "this machine" };
  for (const folder of cgroupsFor("memory")) {
    for (const file of ["memory.max", "memory.limit_in_bytes"]) {
      const bytes = numberIn(`${folder}/${file}`);
      if (bytes < least.bytes) least = { bytes, source: `the cgroup ${folder}` };
    }
  }
  return least;
}

function cgroupCheck(cgroup: string): Check {
  // Where there are both, pids.events also counts what the limits of other cgroups below this one refused.
  const events = existsSync(`${cgroup}/pids.events.local`) ? `${cgroup}/pids.events.local` : `${cgroup}/pids.events`;
  const refusedBefore = numberIn(events);
  return () => {
    if (numberIn(events) > refusedBefore) {
      throw new Blocked("process-limit", `The kernel refused to start a process in the cgroup ${cgroup}.`);
    }
    const limit = numberIn(`${cgroup}/pids.max`);
    if (!Number.isNaN(limit)) checkSpare(numberIn(`${cgroup}/pids.current`), limit, `${cgroup}/pids.max`);
  };
}

/** Throws if a limit is too low to begin with, and watches the limits on processes and memory until the evidence is exported. */
export function watchLimits(run: Run): void {
  if (!HAS_PROC) return;
  checkInheritedLimits(run.plan.configuration);
  const checks = [threadCheck(), ...pidCgroups().map(cgroupCheck)];
  // A sandbox has a watch of its own on the kernel's kills.
  const counter = run.plan.sandboxed ? undefined : killCounter();
  if (counter) checks.push(killCheck(counter));
  for (const check of checks) {
    check();
    run.defer("export", run.watch.add(check));
  }
}
