/** A file of evidence. A small one is held in memory, and a large one is read in pieces each time that it is needed. */
import { createHash } from "node:crypto";

export const PIECE_BYTES = 2 ** 20;

/** Each reading gives the same bytes, or throws. So nothing can change between a file's check and its use. */
export interface Bulk {
  readonly length: number;
  read(): AsyncIterable<Buffer>;
}

export type EvidenceFile = Buffer | Bulk;

export async function* piecesOf(file: EvidenceFile | undefined): AsyncGenerator<Buffer> {
  if (file) yield* Buffer.isBuffer(file) ? [file] : file.read();
}

export async function digestOf(file: EvidenceFile): Promise<string> {
  const hash = createHash("sha256");
  for await (const piece of piecesOf(file)) hash.update(piece);
  return hash.digest("hex");
}

export async function bytesOf(file: EvidenceFile | undefined): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of piecesOf(file)) pieces.push(piece);
  return Buffer.concat(pieces);
}

/** The whole lines, some at a time. A crash can leave a part of one at the end. */
export async function* linesOf(file: EvidenceFile | undefined): AsyncGenerator<string[]> {
  let begun: Buffer[] = [];
  for await (const piece of piecesOf(file)) {
    const [first, last] = [piece.indexOf("\n"), piece.lastIndexOf("\n")];
    if (first >= 0) {
      const rest = first < last ? piece.toString("utf8", first + 1, last).split("\n") : [];
      yield [Buffer.concat([...begun, piece.subarray(0, first)]).toString()].concat(rest);
      begun = [];
    }
    begun.push(piece.subarray(last + 1));
  }
}
