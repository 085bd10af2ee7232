/** Stamps each fact and writes it down. What happens in one turn of the event loop is written together, at its end or when it grows long. */
import { TEXT_BYTES } from "../evidence-schema/bulk.ts";
import { Lanes } from "../evidence-schema/lanes.ts";
import type { Fact } from "../evidence-schema/record.ts";

export class Recorder {
  entries = 0;
  bytes = 0;

  private readonly epoch = performance.now();
  private readonly lanes = new Lanes();
  private batch: string[] = [];
  private written = 0;

  constructor(private readonly write: (lines: Buffer) => void) {}

  now(): number {
    return Math.round((performance.now() - this.epoch) * 10) / 10;
  }

  /** Gives the size of the entry. */
  add(fact: Fact): number {
    const stamp = `{"seq":${this.entries++},"ms":${this.now()},"incarnation":${this.lanes.note(fact)},`;
    const line = stamp + JSON.stringify(fact).slice(1);
    const size = Buffer.byteLength(line);
    this.bytes += size + 1;
    if (this.batch.push(line) === 1) setImmediate(this.flush);
    if (this.bytes - this.written > TEXT_BYTES) this.flush();
    return size;
  }

  readonly flush = (): void => {
    if (this.batch.length === 0) return;
    const lines = Buffer.alloc(this.bytes - this.written, "\n");
    let at = 0;
    for (const line of this.batch) at += lines.write(line, at) + 1;
    [this.batch, this.written] = [[], this.bytes];
    this.write(lines);
  };
}
