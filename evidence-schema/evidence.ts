/** Evidence as a folder. */

import { createHash } from "node:crypto";
import {
  closeSync,
  constants,
  createReadStream,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
} from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { Blocked, messageOf, orBlock } from "./blocked.ts";
import { type Bulk, type EvidenceFile, linesOf, PIECE_BYTES, piecesOf, SMALL_BYTES } from "./bulk.ts";
import { FILES, SHARD_FOLDERS } from "./files.ts";

/** The files of one run, by name. In the evidence of a joined run, each name begins with a shard's folder. */
export type Evidence = ReadonlyMap<string, EvidenceFile>;

export const MAX_EVIDENCE_BYTES = 2 ** 30;
export const TOO_LARGE = "it is larger than 1 GiB";

/** A link could name a private file, and a pipe would never end. */
function openPlain(path: string): { fd: number; size: number } {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  closeSync(fd);
  throw new Error(`${path} is not a plain file`);
}

export function readPlainFile(path: string, limit: number): Buffer {
  const { fd, size } = openPlain(path);
  try {
    if (size > limit) throw new Error(TOO_LARGE);
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** The file must have `digest` each time that it is read. With no digest given, the first reading sets it. */
function bulkAt(path: string, length: number, digest: string | undefined): Bulk {
  async function* read(): AsyncGenerator<Buffer> {
    const { fd } = orBlock("evidence-unreadable", `${path} cannot be read`, () => openPlain(path));
    const hash = createHash("sha256");
    for await (const piece of createReadStream("", { fd, end: length - 1, highWaterMark: PIECE_BYTES })) {
      hash.update(piece);
      yield piece;
    }
    const found = hash.digest("hex");
    bulk.digest ??= found;
    if (found !== bulk.digest) throw new Blocked("digest-mismatch", `${path} has changed since it was checked.`);
  }
  const bulk = { length, digest, read };
  return bulk;
}

/** `written` are the digests that the caller took as it wrote the files. */
export function readFolder(folder: string, written: Readonly<Record<string, string>> = {}): Evidence {
  return orBlock("evidence-unreadable", `${folder} cannot be read`, () => {
    const present = readdirSync(folder);
    const shards = SHARD_FOLDERS.filter((name) => present.includes(name) && !present.includes(FILES.approval));
    const evidence = new Map<string, EvidenceFile>();
    let room = MAX_EVIDENCE_BYTES;
    const folders = shards.length > 0 ? shards : [""];
    const names = folders.flatMap((shard) => Object.values(FILES).map((name) => join(shard, name)));
    for (const name of names) {
      const path = join(folder, name);
      const size = lstatSync(path, { throwIfNoEntry: false })?.size;
      if (size === undefined) continue;
      room -= size;
      if (room < 0) throw new Error(TOO_LARGE);
      evidence.set(
        name,
        size > SMALL_BYTES ? bulkAt(path, size, written[name]) : readPlainFile(path, MAX_EVIDENCE_BYTES),
      );
    }
    if (!evidence.has(FILES.approval) && present.includes("evidence.tar.gz"))
      throw new Error("its evidence is in evidence.tar.gz, so name that");
    if (evidence.size === 0) throw new Error("it holds no evidence");
    return evidence;
  });
}

export async function writeFolder(evidence: Evidence, folder: string): Promise<void> {
  for (const [name, file] of evidence) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), piecesOf(file), { flag: "wx" });
  }
}

/** Gives the parsed lines, some at a time. It throws at a malformed line, once it has given all lines before that. */
export async function* parseLines<T>(evidence: Evidence, name: string, schema: z.ZodType<T>): AsyncGenerator<T[]> {
  const quick = z.compile(schema);
  let number = 0;
  const parse = (line: string): T => {
    number += 1;
    try {
      return quick.parse(JSON.parse(line));
    } catch (error) {
      throw new Blocked("record-invalid", `Line ${number} of ${name} is malformed: ${messageOf(error)}`);
    }
  };
  for await (const lines of linesOf(evidence.get(name))) {
    const batch: T[] = [];
    try {
      for (const line of lines) batch.push(parse(line));
    } finally {
      yield batch;
    }
  }
}

export async function parseAll<T>(evidence: Evidence, name: string, schema: z.ZodType<T>): Promise<T[]> {
  const batches: T[][] = [];
  for await (const batch of parseLines(evidence, name, schema)) batches.push(batch);
  return batches.flat();
}
