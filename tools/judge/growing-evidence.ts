/** Reads the record and the witnesses from a folder while the controller writes them. */
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type * as z from "zod";
import { TEXT_BYTES } from "../../evidence-schema/bulk.ts";
import { parseLines } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import { Entry } from "../../evidence-schema/record.ts";
import type { RecordedRun } from "../../judge/evaluate.ts";

const POLL_MS = 25;

/** All the files that `growingEvidence` opens or looks for. */
export const FOLLOWED_FILES = [FILES.record, FILES.calls, FILES.visits, FILES.seal];

/** The file's bytes as they are written, until the run is sealed. */
async function* piecesAsWritten(folder: string, name: string): AsyncGenerator<Buffer> {
  const path = join(folder, name);
  while (!existsSync(path)) await setTimeout(POLL_MS);
  const fd = openSync(path, "r");
  try {
    for (;;) {
      // The seal is looked for first, so that nothing can be written between the last read and the seal.
      const isSealed = existsSync(join(folder, FILES.seal));
      const piece = Buffer.allocUnsafe(TEXT_BYTES);
      const length = readSync(fd, piece);
      if (length > 0) yield piece.subarray(0, length);
      else if (isSealed) return;
      else await setTimeout(POLL_MS);
    }
  } finally {
    closeSync(fd);
  }
}

function linesAsWritten<T>(folder: string, name: string, schema: z.ZodType<T>): AsyncGenerator<T[]> {
  const file = { length: Infinity, read: () => piecesAsWritten(folder, name) };
  return parseLines(new Map([[name, file]]), name, schema);
}

class GrowingWitness<Line> {
  readonly lines: Line[] = [];

  constructor(private readonly batches: AsyncGenerator<Line[]>) {}

  /** The controller writes a witness's line before the entry that names the line, so this does not have to wait. */
  async readThrough(index: number): Promise<void> {
    while (this.lines.length <= index) {
      const next = await this.batches.next();
      if (next.done) return;
      this.lines.push(...next.value);
    }
  }
}

/** `calls` and `visits` grow, and always have the lines that the entries so far name. */
export function growingEvidence(folder: string): Pick<RecordedRun, "record" | "calls" | "visits"> {
  const calls = new GrowingWitness(linesAsWritten(folder, FILES.calls, ModelCall));
  const visits = new GrowingWitness(linesAsWritten(folder, FILES.visits, Visit));
  async function* record(): AsyncGenerator<Entry[]> {
    for await (const entries of linesAsWritten(folder, FILES.record, Entry)) {
      for (const entry of entries) {
        if (entry.kind === "model-call" || entry.kind === "model-refused") await calls.readThrough(entry.call);
        if (entry.kind === "visit") await visits.readThrough(entry.visit);
      }
      yield entries;
    }
  }
  return { record: record(), calls: calls.lines, visits: visits.lines };
}
