/** Watches the disk. A candidate must not fill it, and must not be blamed for a disk that is full, read-only or gone. */
import { execFile } from "node:child_process";
import { accessSync, closeSync, constants, existsSync, fstatSync, openSync, statfsSync, statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../evidence-schema/blocked.ts";
import type { Unpacked } from "./hosting/unpacked.ts";
import type { Run } from "./run.ts";

const INTERVAL_MS = 250;
const MIN_FREE_BYTES = 2 ** 25;
const MIN_FREE_INODES = 1024;

/** Gives the free bytes. A server that cannot write fails its requests, through no fault of its own. */
function checkRoom({ folder }: Run): number {
  const { bavail, bsize, files, ffree } = statfsSync(folder.path);
  if (bavail * bsize < MIN_FREE_BYTES) {
    throw new Blocked("disk-low", `The disk of ${folder.path} filled up during the run.`);
  }
  // A file system that has no fixed number of inodes reports zero inodes.
  if (files > 0 && ffree < MIN_FREE_INODES) {
    throw new Blocked(
      "disk-low",
      `The disk of ${folder.path} has ${ffree} free inodes, and a run needs ${MIN_FREE_INODES}.`,
    );
  }
  return bavail * bsize;
}

function isOnReadOnlyDisk(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return false;
  } catch (error) {
    // The folder's own permissions do not count: the candidate can change them.
    return error instanceof Error && "code" in error && error.code === "EROFS";
  }
}

/** Watches the top folder of a server's storage. From the sandbox, the candidate can change only what is in it. */
export function watchFolder(run: Run, path: string): void {
  // While the folder is held open, a new folder in its place cannot get the same inode number.
  const descriptor = openSync(path, "r");
  run.defer("export", () => closeSync(descriptor));
  const made = fstatSync(descriptor);
  const check = (): void => {
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.ino !== made.ino || found.dev !== made.dev) {
      throw new Blocked("disk-low", `The storage ${path} was removed or replaced during the run.`);
    }
    if (isOnReadOnlyDisk(path)) throw new Blocked("disk-low", `The disk of ${path} became read-only during the run.`);
  };
  run.defer("export", run.watch.add(check));
}

/** `du` follows no link. It complains of files that come and go, and still gives the sum of the rest. */
function sizeOf(path: string, signal: AbortSignal): Promise<number> {
  return new Promise((resolve, reject) => {
    execFile("du", ["-sk", path], { env: { PATH: "/usr/bin:/bin" }, signal }, (error, output) => {
      const hasFailed = output === "" && !signal.aborted && existsSync(path);
      if (hasFailed) reject(error);
      else resolve(1024 * (Number.parseInt(output, 10) || 0));
    });
  });
}

const unpackedByRun = new WeakMap<Run, Unpacked[]>();

/** A program's own unpacked files are not what it stores. So they do not count, up to the size that the recipe allows. */
export function leaveUncounted(run: Run, unpacked: Unpacked): void {
  const servers = unpackedByRun.get(run) ?? [];
  servers.push(unpacked);
  unpackedByRun.set(run, servers);
}

async function uncountedBytes(unpacked: Unpacked, signal: AbortSignal): Promise<number> {
  let bytes = 0;
  // A folder that cannot be measured counts in full.
  for (const folder of unpacked.folders()) bytes += await sizeOf(folder, signal).catch(() => 0);
  return Math.min(bytes, unpacked.maxBytes);
}

/** A server may be unpacking, or its folder may be being removed. So that folder is measured before and after the whole. */
async function countedBytes(run: Run, signal: AbortSignal): Promise<number> {
  const measureEach = (): Promise<number[]> =>
    Promise.all((unpackedByRun.get(run) ?? []).map((each) => uncountedBytes(each, signal)));
  const before = await measureEach();
  const whole = await sizeOf(run.folder.storage, signal);
  const after = await measureEach();
  const uncounted = after.map((bytes, index) => Math.max(bytes, before[index] ?? 0));
  return uncounted.reduce((rest, bytes) => Math.max(rest - bytes, 0), whole);
}

/** The storage is added up only when the disk has lost enough room for it to be over the limit. */
export function watchDisk(run: Run): void {
  const { storage: limit } = run.plan.configuration.limits;
  // An approval may be older than this limit. Going past the limit then blocks the run, and fails nothing.
  const isLimitApproved = Object.hasOwn(Object(run.plan.approval.predicate.settings.limits), "storage");
  const over = new AbortController();
  run.defer("export", () => over.abort());
  run.defer(
    "export",
    run.watch.add(() => checkRoom(run)),
  );

  async function watch(): Promise<void> {
    // The free bytes that there would be without the storage.
    let room = checkRoom(run);
    for (;;) {
      await setTimeout(INTERVAL_MS, undefined, { ref: false });
      if (over.signal.aborted) return;
      const free = checkRoom(run);
      room = Math.max(room, free);
      const mayBeOverLimit = room - free > limit;
      if (!mayBeOverLimit) continue;
      const used = await countedBytes(run, over.signal);
      room = free + used;
      if (used <= limit || over.signal.aborted) continue;
      if (isLimitApproved)
        run.record({ kind: "flood", scenario: null, detail: `more than ${limit} bytes in its storage` });
      throw new Blocked("storage-full", `The candidate's storage grew past ${limit} bytes.`);
    }
  }
  watch().catch(run.abort);
}
