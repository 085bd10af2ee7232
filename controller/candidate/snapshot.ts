/**
 * Shows whether measured files have changed since. The sandbox keeps the candidate from changing its own files,
 * but not the rest of the machine.
 *
 * Any write moves a file's change time, which no program can set back. So the change time also shows a file that was
 * changed and put back. But a new hard link moves it too, and uv makes such links whenever it installs a package.
 */
import { lstatSync, readdirSync, realpathSync } from "node:fs";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";

interface Metadata {
  readonly ino: number;
  readonly mode: number;
  readonly size: number;
  readonly nlink: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
}

/** What the kernel says of a file, or of a folder and all that is in it. */
export interface Snapshot {
  readonly path: string;
  /** Undefined if there is no such file. */
  readonly metadata: Metadata | undefined;
  /** Only a folder has these. */
  readonly entries: readonly Snapshot[] | undefined;
}

export function takeSnapshot(path: string): Snapshot {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return { path, metadata: undefined, entries: undefined };
  const { ino, mode, size, nlink, mtimeMs, ctimeMs } = stats;
  const entries = stats.isDirectory() ? readdirSync(path).map((name) => takeSnapshot(`${path}/${name}`)) : undefined;
  return { path, metadata: { ino, mode, size, nlink, mtimeMs, ctimeMs }, entries };
}

/** For each path that is a symbolic link or lies behind one, there is also a snapshot of where it leads. */
export function takeSnapshots(paths: readonly string[]): Snapshot[] {
  const withTargets = new Set(paths.flatMap((path) => [path, realpathSync(path)]));
  return [...withTargets].map(takeSnapshot);
}

/** A short text that stays the same for as long as nothing in the snapshot is touched. The cache stores it. */
export function stampOf({ metadata, entries = [] }: Snapshot): string {
  const inner = entries.length > 0 ? sha256(entries.map(stampOf).join()) : "";
  return `${metadata?.ino} ${metadata?.ctimeMs} ${inner}`;
}

/** "relinked" means that the file has gained or lost a hard link, and shows no other sign of a change. */
function compareWithNow({ path, metadata: before, entries }: Snapshot): "untouched" | "relinked" | "changed" {
  const now = lstatSync(path, { throwIfNoEntry: false });
  if (!before || !now || now.ino !== before.ino) return "changed";
  if (now.ctimeMs === before.ctimeMs) return "untouched";
  // A folder has no hard links. Its change time moves when a file in it is added, removed or swapped.
  if (entries) return "changed";
  const hasOtherLinks = now.nlink !== before.nlink;
  const looksUnwritten = now.mtimeMs === before.mtimeMs && now.size === before.size && now.mode === before.mode;
  return hasOtherLinks && looksUnwritten ? "relinked" : "changed";
}

function withAllEntries(snapshot: Snapshot): Snapshot[] {
  return [snapshot, ...(snapshot.entries ?? []).flatMap(withAllEntries)];
}

function changed(what: string): Blocked {
  const reason = `${what} was changed during the run, so the candidate's digest may not be that of the files that ran.`;
  return new Blocked("artifact-changed", reason);
}

/**
 * Throws if a file has changed since its snapshot. A new hard link could hide a write, so after one the content is
 * measured again, by `hasSameContent`.
 */
export async function checkUnchanged(
  snapshots: readonly Snapshot[],
  hasSameContent: () => Promise<boolean>,
): Promise<void> {
  let isAnyRelinked = false;
  for (const snapshot of snapshots.flatMap(withAllEntries)) {
    const state = compareWithNow(snapshot);
    if (state === "changed") throw changed(snapshot.path);
    if (state === "relinked") isAnyRelinked = true;
  }
  if (!isAnyRelinked) return;
  if (!(await hasSameContent())) throw changed(`The content of ${snapshots.map(({ path }) => path).join(" or ")}`);
}
