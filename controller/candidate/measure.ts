import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { sha256 } from "../../evidence-schema/digest.ts";

const OWNER_MAY_EXECUTE = 0o100;

/**
 * The digest of a folder: one JSON line for each file and link, depth first and sorted by name, with its path,
 * its kind, and its digest or target. Times and owners are left out, so a copy has the same digest. No link is followed.
 */
export async function measure(root: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  const add = (...line: string[]): unknown => hash.update(`${JSON.stringify(line)}\n`);
  async function visit(path: string): Promise<void> {
    const full = join(root, path);
    const stats = lstatSync(full);
    if (stats.isSymbolicLink()) {
      add(path, "link", readlinkSync(full));
    } else if (stats.isFile()) {
      const isProgram = (stats.mode & OWNER_MAY_EXECUTE) !== 0;
      add(path, isProgram ? "program" : "file", sha256(readFileSync(full)));
    } else if (stats.isDirectory()) {
      // Synchronous reads are much quicker than the thread pool. The pause lets an interrupt in.
      await setImmediate();
      signal?.throwIfAborted();
      for (const name of readdirSync(full).sort()) await visit(join(path, name));
    } else {
      add(path, "special");
    }
  }
  await visit(".");
  return hash.digest("hex");
}
