/** Reads evidence once, into memory, so that nothing can change between its check and its use. */
import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type * as z from "zod";
import { orBlock } from "./blocked.ts";
import { FILES } from "./files.ts";

/** File names and their bytes. */
export type Evidence = ReadonlyMap<string, Buffer>;

export const MAX_EVIDENCE_BYTES = 2 ** 30;

/** A link could name a private file, and a pipe would never end. */
export function readPlainFile(path: string, limit: number): Buffer {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error(`${path} is not a plain file`);
    if (stats.size > limit) throw new Error(`it is larger than ${MAX_EVIDENCE_BYTES} bytes`);
    return readFileSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function readFolder(folder: string): Evidence {
  return orBlock("evidence-unreadable", `${folder} cannot be read`, () => {
    const present = readdirSync(folder);
    const evidence = new Map<string, Buffer>();
    let room = MAX_EVIDENCE_BYTES;
    for (const name of Object.values(FILES).filter((name) => present.includes(name))) {
      const bytes = readPlainFile(join(folder, name), room);
      evidence.set(name, bytes);
      room -= bytes.length;
    }
    if (!evidence.has(FILES.approval) && present.includes("evidence.tar.gz"))
      throw new Error("its evidence is in evidence.tar.gz, so name that");
    if (evidence.size === 0) throw new Error("it holds no evidence");
    return evidence;
  });
}

/** The whole lines of a file. A crash can leave a part of one at the end. */
export function* linesOf(bytes: Buffer | undefined): Generator<string> {
  for (let start = 0, end = 0; bytes; start = end + 1) {
    end = bytes.indexOf("\n", start);
    if (end < 0) return;
    yield bytes.toString("utf8", start, end);
  }
}

export function parseLines<T>(evidence: Evidence, name: string, schema: z.ZodType<T>): T[] {
  return Array.from(linesOf(evidence.get(name)), (line, index) =>
    orBlock("record-invalid", `Line ${index + 1} of ${name} is malformed`, () => schema.parse(JSON.parse(line))),
  );
}
