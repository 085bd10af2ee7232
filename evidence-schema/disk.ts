import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { messageOf, UsageError } from "./blocked.ts";

/** A reader sees the old file or the new one, never a part. */
export function replaceFile(path: string, content: string | Buffer, mode = 0o644): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, content, { mode, flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Evidence is never written over, or in among, other files. */
export function makeEmptyFolder(out: string): void {
  try {
    if (existsSync(out) && readdirSync(out).length > 0) throw new Error("it is not empty");
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw new UsageError(`Nothing can be written to ${out}: ${messageOf(error)}`);
  }
}
