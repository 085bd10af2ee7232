/** What is kept of a server's output: its end, and what it wrote around each reply of 5xx. */
import { redactor, type Values } from "../../evidence-schema/content.ts";
import { type ErrorStep, excerptHeading } from "../../evidence-schema/log.ts";
import { Tail } from "./tail.ts";

/** A server may write an error's details just after its reply. */
const AFTER_REPLY_MS = 200;
const EXCERPT_BYTES = 2 ** 15;
/** All excerpts together may be this many times the size of the end that is kept. */
const EXCERPTS_SHARE = 4;

export class ServerLog {
  private readonly tail: Tail;
  private readonly recent = new Tail(EXCERPT_BYTES);
  private readonly excerpts: string[] = [];
  private readonly pending = new Set<() => void>();
  private room: number;
  /** How many bytes the server has written so far. */
  position = 0;

  constructor(
    limit: number,
    private readonly values: Values,
  ) {
    this.tail = new Tail(limit);
    this.room = EXCERPTS_SHARE * limit;
  }

  readonly add = (chunk: Buffer): void => {
    this.tail.add(chunk);
    this.recent.add(chunk);
    this.position += chunk.length;
  };

  /** `from` is the position at which the request was sent. */
  noteError(step: ErrorStep, from: number): void {
    const keep = (): void => {
      const length = this.position - from;
      if (!this.pending.delete(keep) || length === 0 || this.room <= 0) return;
      const text = this.redacted(this.recent.bytes().subarray(-length));
      this.room -= text.length;
      this.excerpts.push(`\n${excerptHeading(step)}\n${text}`);
    };
    this.pending.add(keep);
    setTimeout(keep, AFTER_REPLY_MS).unref();
  }

  /** What the server has written from that position on, as far as it is kept. */
  since(position: number): string {
    const kept = this.tail.bytes();
    return this.redacted(kept.subarray(Math.max(0, kept.length - (this.position - position))));
  }

  whole(): string {
    for (const keep of this.pending) keep();
    return this.since(0) + this.excerpts.join("");
  }

  private redacted(bytes: Buffer): string {
    return redactor(this.values)(bytes.toString()).text;
  }
}
