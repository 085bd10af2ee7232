/** Evidence as one `.tar.gz`. It is never unpacked onto a disk, so no name in it ever becomes a path. */
import { basename, dirname } from "node:path/posix";
import { pipeline, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline as pipe } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import tar from "tar-stream";
import { Blocked, messageOf } from "./blocked.ts";
import { type Bulk, type EvidenceFile, PIECE_BYTES, piecesOf, SMALL_BYTES } from "./bulk.ts";
import { type Evidence, MAX_EVIDENCE_BYTES, TOO_LARGE } from "./evidence.ts";
import { FILES, SHARD_FOLDERS } from "./files.ts";

const MAX_ENTRIES = 1000;
/** For the headers, and the padding between and after the files. */
const MAX_PACKING_BYTES = 2 ** 24;
const KNOWN: readonly string[] = Object.values(FILES);

/** `later` are files that are still being made while the others are packed. */
export async function packArchive(evidence: Evidence, later?: Promise<Evidence>): Promise<Buffer> {
  const archive = tar.pack();
  async function fill(): Promise<void> {
    for (const files of [evidence, later]) {
      for (const [name, file] of (await files) ?? [])
        await pipe(piecesOf(file), archive.entry({ name, size: file.length, mtime: new Date(0), mode: 0o644 }));
    }
    archive.finalize();
  }
  const [packed] = await Promise.all([buffer(archive.pipe(createGzip({ level: 3, chunkSize: PIECE_BYTES }))), fill()]);
  return packed;
}

/** Throws as soon as more bytes have been unpacked than the files so far account for. */
async function* entriesOf(bytes: Buffer): AsyncGenerator<{ header: tar.Header; content: AsyncIterable<Buffer> }> {
  const entries = tar.extract();
  let unpacked = 0;
  let declared = 0;
  async function* limited(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const piece of pieces) {
      unpacked += piece.length;
      if (unpacked > declared + MAX_PACKING_BYTES) throw new Error("it has over 16 MiB that belong to no file");
      yield piece;
    }
  }
  pipeline(Readable.from([bytes]), createGunzip({ chunkSize: PIECE_BYTES }), limited, entries, () => {});
  for await (const entry of entries) {
    declared += entry.header.size ?? 0;
    if (declared > MAX_EVIDENCE_BYTES) throw new Error(TOO_LARGE);
    yield { header: entry.header, content: entry as AsyncIterable<Buffer> };
    entry.resume();
  }
}

function bulkIn(bytes: Buffer, name: string, length: number): Bulk {
  async function* read(): AsyncGenerator<Buffer> {
    for await (const { header, content } of entriesOf(bytes)) if (header.name === name) return yield* content;
  }
  return { length, read };
}

/** The same evidence, with its large files taken from the archive that was made of it. */
export function movedInto(archive: Buffer, evidence: Evidence): Evidence {
  return new Map(
    [...evidence].map(([name, file]) => [name, Buffer.isBuffer(file) ? file : bulkIn(archive, name, file.length)]),
  );
}

/** Whatever `tar` could unpack in another way than we read it is refused. The files may lie in one folder. */
async function unpack(bytes: Buffer): Promise<Evidence> {
  const found = new Map<string, EvidenceFile>();
  const paths = new Set<string>();
  for await (const { header, content } of entriesOf(bytes)) {
    const { name, type, size = 0 } = header;
    const parts = name.split(/[/\\]/);
    const path = parts.filter((part) => part !== "" && part !== ".").join("/");
    if (parts[0] === "" || parts.includes("..")) throw new Error(`${name} leads out of it`);
    if (type !== "file" && type !== "directory") throw new Error(`${name} is a ${type}, not a plain file`);
    if (paths.has(path.toLowerCase())) throw new Error(`${name} is in it twice`);
    paths.add(path.toLowerCase());
    if (paths.size > MAX_ENTRIES) throw new Error(`it has over ${MAX_ENTRIES} entries`);
    if (type !== "file" || !KNOWN.includes(basename(path))) continue;
    found.set(path, size > SMALL_BYTES ? bulkIn(bytes, name, size) : await buffer(content));
    // This refuses a second folder of evidence at once, before more of it is held in memory.
    rootOf([...found.keys()]);
  }
  if (found.size === 0) throw new Error("it holds no evidence");
  const root = rootOf([...found.keys()]);
  return new Map([...found].map(([path, file]) => [root === "." ? path : path.slice(root.length + 1), file]));
}

/** The one folder that has the files, or the shards' folders. */
function rootOf(paths: readonly string[]): string {
  const folders = paths.map(dirname);
  const joined = folders.every((folder) => SHARD_FOLDERS.includes(basename(folder)));
  const [root = ".", ...others] = new Set(joined ? folders.map(dirname) : folders);
  if (others.length > 0) throw new Error("it has evidence in more than one folder");
  return root;
}

export function unpackArchive(bytes: Buffer): Promise<Evidence> {
  return unpack(bytes).catch((error: unknown) => {
    throw new Blocked("archive-invalid", `The archive is refused: ${messageOf(error)}`);
  });
}
