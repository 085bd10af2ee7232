/** Stamps each fact and writes it down. The entries of one turn of the event loop are written together. */
import { TEXT_BYTES } from "../evidence-schema/bulk.ts";
import { Lanes } from "../evidence-schema/lanes.ts";
import type { Fact } from "../evidence-schema/record.ts";

export class Recorder {
  entries = 0;
  bytes = 0;

  private readonly epoch = performance.now();
  private readonly lanes = new Lanes();
  /** Its first `used` bytes are yet to be written. */
  private buffer = Buffer.alloc(0);
  private used = 0;

  constructor(private readonly write: (lines: Buffer) => void) {}

  now(): number {
    return Math.round((performance.now() - this.epoch) * 10) / 10;
  }

  /** Gives the size of the entry in bytes, without its line end. */
  add(fact: Fact): number {
    const stamp = `{"seq":${this.entries},"ms":${this.now()},"incarnation":${this.lanes.note(fact)},`;
    this.entries += 1;
    // The fact's own opening brace is dropped, so that its fields follow the stamp's.
    const line = `${stamp}${JSON.stringify(fact).slice(1)}\n`;
    // No character takes more than three bytes. Counting them first would take as long as writing them.
    if (this.used + 3 * line.length > this.buffer.length) {
      this.flush();
      this.buffer = Buffer.allocUnsafe(Math.max(3 * line.length, TEXT_BYTES));
    }
    if (this.used === 0) setImmediate(this.flush);
    const size = this.buffer.write(line, this.used);
    this.used += size;
    this.bytes += size;
    return size - 1;
  }

  readonly flush = (): void => {
    if (this.used === 0) return;
    const lines = this.buffer.subarray(0, this.used);
    this.buffer = this.buffer.subarray(this.used);
    this.used = 0;
    this.write(lines);
  };
}
