/**
 * Lets one process at a time use a part of the state folder. A process writes a file of its own, and then looks for
 * the files of others. So two processes may both step back and try again, but they can never both go on.
 */
import { randomInt, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { namesIn, replaceFile } from "../../platform/files.ts";
import { Holder, livenessOf, thisProcess } from "./holder.ts";

/** A holder that cannot be seen, as in another container, shows that it lives by touching its file. */
const TOUCH_MS = 10_000;
const UNTOUCHED_MS = 60_000;

/** Each lock, and who holds it. */
const HOLDERS = {
  service: "service",
  follower: "publisher",
  round: "round of a publisher",
  pruning: "backup, restore or pruning",
} as const;

/** Undefined if the file has gone, is damaged, or names a process that has died. */
function livingHolderOf(path: string): Holder | undefined {
  try {
    const holder = Holder.parse(JSON.parse(readFileSync(path, "utf8")));
    const liveness = livenessOf(holder);
    const isAlive =
      liveness === "elsewhere" ? Date.now() - statSync(path).mtimeMs < UNTOUCHED_MS : liveness === "alive";
    return isAlive ? holder : undefined;
  } catch {
    return undefined;
  }
}

/** Removes the files of dead holders on the way. */
function otherHolder(folder: string, own: string): Holder | undefined {
  const paths = namesIn(folder).flatMap((name) => (name.endsWith(".json") ? join(folder, name) : []));
  for (const path of paths.filter((each) => each !== own)) {
    const holder = livingHolderOf(path);
    if (holder) return holder;
    rmSync(path, { force: true });
  }
  return undefined;
}

/** Waits for the lock for at most `waitSeconds`, and holds it until `work` has ended or this process dies. */
export async function withLock<T>(
  home: string,
  name: keyof typeof HOLDERS,
  waitSeconds: number,
  work: () => Promise<T>,
): Promise<T> {
  const folder = join(home, "locks", name);
  const own = join(folder, `${randomUUID()}.json`);
  const deadline = performance.now() + waitSeconds * 1000;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (;;) {
    replaceFile(own, JSON.stringify(thisProcess()));
    const other = otherHolder(folder, own);
    if (!other) break;
    rmSync(own);
    if (performance.now() > deadline) {
      const who = `process ${other.pid} on ${other.place.split(" ")[0]}`;
      throw new Blocked("state-in-use", `Another ${HOLDERS[name]} uses ${home}: ${who}.`);
    }
    await setTimeout(randomInt(50, 250));
  }
  const touching = setInterval(() => utimes(own, new Date(), new Date()).catch(() => {}), TOUCH_MS).unref();
  try {
    return await work();
  } finally {
    clearInterval(touching);
    rmSync(own, { force: true });
  }
}
