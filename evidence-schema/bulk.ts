/** A file of evidence. A small file is held in memory, and a large file is read in pieces each time that it is needed. */
import { createHash } from "node:crypto";

export const SMALL_BYTES = 2 ** 20;
export const PIECE_BYTES = 2 ** 18;
/** Text is decoded in pieces of this size, since V8 takes several times as long to make a longer string. */
export const TEXT_BYTES = 2 ** 16;

/** A large file. If `read` gives other bytes than it did before, it throws at the end, so a file cannot change between its check and its use. */
export interface Bulk {
  readonly length: number;
  /** The file's SHA-256, if that is known already. */
  readonly digest?: string | undefined;
  read(): AsyncIterable<Buffer>;
}

export type EvidenceFile = Buffer | Bulk;

export async function* piecesOf(file: EvidenceFile | undefined): AsyncGenerator<Buffer> {
  if (file) yield* Buffer.isBuffer(file) ? [file] : file.read();
}

export async function digestOf(file: EvidenceFile): Promise<string> {
  if (!Buffer.isBuffer(file) && file.digest) return file.digest;
  const hash = createHash("sha256");
  for await (const piece of piecesOf(file)) hash.update(piece);
  return hash.digest("hex");
}

export async function bytesOf(file: EvidenceFile | undefined): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of piecesOf(file)) pieces.push(piece);
  return Buffer.concat(pieces);
}

/** The file's whole lines, some at a time. A part of a line that a crash left at the end is left out. */
export async function* linesOf(file: EvidenceFile | undefined): AsyncGenerator<string[]> {
  const begun: Buffer[] = [];
  for await (const piece of piecesOf(file)) {
    for (let at = 0; at < piece.length; at += TEXT_BYTES) {
      const part = piece.subarray(at, at + TEXT_BYTES);
      const end = part.lastIndexOf("\n");
      if (end >= 0)
        yield Buffer.concat([...begun.splice(0), part.subarray(0, end)])
          .toString()
          .split("\n");
      begun.push(part.subarray(end + 1));
    }
  }
}
