/** Cuts a streamed reply into frames: the lines of NDJSON, or the events of Server-Sent Events. */

export type StreamFormat = "sse" | "ndjson";

/** A line of Server-Sent Events may end in a bare CR. In NDJSON, a bare CR is only white space. */
const LINE_END = { sse: /\r\n|\n|\r/, ndjson: /\n/ };

/** The texts here have one character for each byte, so a chunk may end in the middle of a UTF-8 character. */
export class FrameCutter {
  private unfinishedLine = "";
  /** The whole lines of the event that is under way, each with a line feed. */
  private unfinishedEvent = "";
  private lastChunkEndedInCr = false;

  constructor(
    private readonly format: StreamFormat,
    private readonly limit: number,
  ) {}

  /** Gives each frame that this chunk completes. Throws once a frame is over the limit. */
  *cut(chunk: Buffer): Generator<Buffer> {
    let text = chunk.toString("latin1");
    const continuesLineEnd = this.format === "sse" && this.lastChunkEndedInCr && text.startsWith("\n");
    this.lastChunkEndedInCr = text.endsWith("\r");
    if (continuesLineEnd) text = text.slice(1);

    for (const [index, piece] of text.split(LINE_END[this.format]).entries()) {
      const frame = index > 0 ? this.endLine() : "";
      if (frame !== "") yield Buffer.from(frame, "latin1");
      this.unfinishedLine += piece;
      if (this.unfinishedEvent.length + this.unfinishedLine.length > this.limit) {
        throw new Error(`a frame over ${this.limit} bytes`);
      }
    }
  }

  /** What has come since the last whole frame. */
  unfinished(): Buffer {
    return Buffer.from(this.unfinishedEvent + this.unfinishedLine, "latin1");
  }

  /** Gives the frame that the line completes, or an empty text. */
  private endLine(): string {
    const line = this.unfinishedLine;
    this.unfinishedLine = "";
    if (this.format === "ndjson") return line.replace(/\r$/, "");
    if (line !== "") {
      this.unfinishedEvent += `${line}\n`;
      return "";
    }
    const event = this.unfinishedEvent.slice(0, -1);
    this.unfinishedEvent = "";
    return event;
  }
}
