/** How long a lane's processes were ready to run and had no core. A deadline that ran out meanwhile proves nothing. */
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { procFile, procFolder, stateOf } from "./processes.ts";

/** Gives the folders in /proc of a server's processes, or of a client's. */
export type Folders = () => readonly string[];

interface Times {
  readonly ranMs: number;
  readonly waitedMs: number;
}

export const CAN_MEASURE_STARVATION = existsSync("/proc/self/schedstat");

function timesOf(folder: string, thread: string): Times | undefined {
  const [ran, waited] = procFile(Number(thread), "schedstat", `${folder}/task`).split(" ");
  return waited ? { ranMs: Number(ran) / 1e6, waitedMs: Number(waited) / 1e6 } : undefined;
}

/** Gives a function that tells for how much of the time since its last call these processes were starved. */
function meter(folders: Folders): (elapsedMs: number) => number {
  let before = new Map<string, Times>();
  return (elapsedMs) => {
    const now = new Map<string, Times>();
    let ranMs = 0;
    let waitedMs = 0;
    for (const folder of folders()) {
      for (const thread of procFolder(`${folder}/task`)) {
        const times = timesOf(folder, thread);
        if (!times) continue;
        const earlier = before.get(thread) ?? { ranMs: 0, waitedMs: 0 };
        now.set(thread, times);
        ranMs += times.ranMs - earlier.ranMs;
        waitedMs += times.waitedMs - earlier.waitedMs;
        // The kernel counts a wait only when the wait is over, so one that still lasts is added here.
        const isMainThread = thread === basename(folder);
        const hasNotRun = times.ranMs === earlier.ranMs;
        if (isMainThread && hasNotRun && stateOf(Number(thread), dirname(folder)) === "R") waitedMs += elapsedMs;
      }
    }
    before = now;
    // Time in which the processes ran does not count, or a server could excuse itself by keeping every core busy.
    return Math.max(0, Math.min(waitedMs, elapsedMs - ranMs));
  };
}

export class Starvation {
  private readonly meters = new Set<(elapsedMs: number) => number>();
  private measuredAt = performance.now();
  private starvedMs = 0;

  /** Gives the function that takes these processes out again. */
  add(folders: Folders): () => void {
    const added = meter(folders);
    this.meters.add(added);
    return () => this.meters.delete(added);
  }

  /** Gives a function that tells how long the lane has been starved since now, or since that function's last call. */
  stopwatch(): () => number {
    let last = this.total();
    return () => {
      const earlier = last;
      last = this.total();
      return Math.round(last - earlier);
    };
  }

  private total(): number {
    const now = performance.now();
    const elapsedMs = now - this.measuredAt;
    this.measuredAt = now;
    this.starvedMs += Math.max(0, ...[...this.meters].map((measure) => measure(elapsedMs)));
    return this.starvedMs;
  }
}

/** For a deadline that has run out. Throws if the lane was starved for over half of it. */
export function checkNotStarved(what: string, seconds: number, starvedMs: number): void {
  if (starvedMs <= (seconds * 1000) / 2) return;
  const starved = (starvedMs / 1000).toFixed(1);
  throw new Blocked(
    "machine-busy",
    `${what} took over ${seconds} s, and for ${starved} s of that time this machine had no free core for it.`,
  );
}
