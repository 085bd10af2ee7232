/** Runs a command, and reads its time and memory from /proc. The machine must be idle otherwise. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readlinkSync } from "node:fs";
import { text } from "node:stream/consumers";
import { procFile, trees } from "../controller/hosting/processes.ts";

const LOOK_MS = 100;
const TICKS_A_SECOND = 100;

export interface Reading {
  readonly seconds: number;
  readonly status: number;
  readonly stdout: string;
  /** In seconds: of the whole machine but for this process, and of assay's own processes. */
  readonly cpu: number;
  readonly ownCpu: number;
  /** The most that any single one of assay's processes held, in MB. */
  readonly memory: number;
}

function busySeconds(): number {
  const [user = 0, nice = 0, system = 0, , , irq = 0, softirq = 0] = readFileSync("/proc/stat", "latin1")
    .split(/\s+/)
    .slice(1, 8)
    .map(Number);
  const own = process.cpuUsage();
  return (user + nice + system + irq + softirq) / TICKS_A_SECOND - (own.user + own.system) / 1e6;
}

/** The candidate and the released clients are in a PID namespace of their own, or else carry a lane's mark. */
function isOurs(pid: number): boolean {
  try {
    return (
      readlinkSync(`/proc/${pid}/ns/pid`) === readlinkSync("/proc/self/ns/pid") &&
      !/ASSAY_RUN=[^\0]+\//.test(procFile(pid, "environ"))
    );
  } catch {
    return false;
  }
}

/** Looking takes time from the command, so it is done only if `watched`. */
export async function meter(
  argv: readonly string[],
  { watched = false, env = {}, statuses = [0] } = {},
): Promise<Reading> {
  const began = performance.now();
  const busy = busySeconds();
  const child = spawn(argv[0] ?? "", argv.slice(1), {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ticks = new Map<number, number>();
  let memory = 0;
  const look = (): void => {
    for (const pid of trees((each) => each.pid === child.pid).filter(isOurs)) {
      const [user, system] = procFile(pid, "stat").split(") ").at(-1)?.split(" ").slice(11, 13) ?? [];
      if (system) ticks.set(pid, Number(user) + Number(system));
      memory = Math.max(memory, (Number(/VmHWM:\s+(\d+)/.exec(procFile(pid, "status"))?.[1] ?? 0) * 1024) / 1e6);
    }
  };
  const timer = watched ? setInterval(look, LOOK_MS) : undefined;
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]).finally(() => clearInterval(timer));
  if (!statuses.includes(status))
    throw new Error(`${argv.join(" ")} ended with ${status}:\n${stderr.slice(-2000)}${stdout.slice(-2000)}`);
  const ownCpu = [...ticks.values()].reduce((sum, each) => sum + each, 0) / TICKS_A_SECOND;
  return { seconds: (performance.now() - began) / 1000, status, stdout, cpu: busySeconds() - busy, ownCpu, memory };
}

/** The measures take turns, so that a slow spell of the machine falls on all alike. */
export async function medians(times: number, ...measures: (() => Promise<number>)[]): Promise<number[]> {
  const values = measures.map((): number[] => []);
  for (let round = 0; round < times; round += 1)
    for (const [index, measure] of measures.entries()) values[index]?.push(await measure());
  return values.map((each) => each.sort((a, b) => a - b)[Math.floor(times / 2)] as number);
}
