import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";

/**
 * The digest of a folder: one JSON line for each file and link, depth first and sorted by name, with its path,
 * its kind, and its digest or target. Times and owners are left out, so a copy has the same digest. No link is followed.
 */
export async function measure(root: string, signal: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  const add = (...line: string[]): unknown => hash.update(`${JSON.stringify(line)}\n`);
  async function visit(path: string): Promise<void> {
    const full = join(root, path);
    const stats = lstatSync(full);
    if (stats.isSymbolicLink()) add(path, "link", readlinkSync(full));
    else if (stats.isFile()) add(path, stats.mode & 0o100 ? "program" : "file", sha256(readFileSync(full)));
    else if (!stats.isDirectory()) add(path, "special");
    else {
      // Reading in turn is much quicker than through the thread pool. The pause lets a signal in.
      await setImmediate();
      signal.throwIfAborted();
      for (const name of readdirSync(full).sort()) await visit(join(path, name));
    }
  }
  await visit(".");
  return hash.digest("hex");
}

/**
 * Stands for the state of a file or a folder on this machine. Any write moves the kernel's change time, which cannot
 * be set back. So this also shows a file that was swapped and put back.
 */
export function stamps(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const inner = stats?.isDirectory() ? readdirSync(path).map((name) => stamps(`${path}/${name}`)) : [];
  return `${stats?.ino} ${stats?.ctimeMs} ${inner.length > 0 ? sha256(inner.join()) : ""}`;
}

/** The sandbox keeps the candidate from changing its files, but not the rest of the machine. */
export function checkStamps(path: string, before: string | undefined): void {
  if (stamps(path) !== before)
    throw new Blocked("artifact-changed", `${path} was changed during the run, so its digest is not of what ran.`);
}

export function watch(paths: readonly string[]): () => void {
  const watched = [...new Set(paths.flatMap((path) => [path, realpathSync(path)]))];
  const before = watched.map(stamps);
  return () => {
    for (const [index, path] of watched.entries()) checkStamps(path, before[index]);
  };
}
