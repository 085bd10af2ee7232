import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";

/** A reader sees the old file or the new one, never a part. */
export function replaceFile(path: string, content: string | Buffer): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, content, { flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The names in a folder, in order. A folder that does not exist has none. */
export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).sort() : [];
}

/** The text of each JSON file in a folder. */
export function readEach(folder: string): string[] {
  const names = namesIn(folder).filter((name) => name.endsWith(".json"));
  return names.map((name) => readFileSync(join(folder, name), "utf8"));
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

/** Writes over nothing but an earlier file of the same format, so that a slip of the hand cannot cost a key. */
export function replaceOwnFile(path: string, content: string | Buffer, format: string): void {
  if (existsSync(path) && !(statSync(path).isFile() && readFileSync(path).includes(`"${format}"`))) {
    throw new UsageError(`${path} exists, and is not of the format ${format}. Name another with --out.`);
  }
  replaceFile(path, content);
}
