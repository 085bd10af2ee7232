import type { WriteStream } from "node:tty";
import { clip, plain } from "./text.ts";

/** A line for each step, with the time since the command began. On a terminal, the last line's clock keeps running. */
export class Progress {
  private current: string | undefined;
  private readonly timer: NodeJS.Timeout | undefined;

  constructor(private readonly stream: WriteStream) {
    if (stream.isTTY && process.env.TERM !== "dumb") this.timer = setInterval(() => this.draw(), 100).unref();
  }

  readonly say = (text: string): void => {
    this.finishLine();
    if (this.timer) this.current = text;
    else this.stream.write(`${this.line(text)}\n`);
    this.draw();
  };

  /** For an event during a step. On a terminal its line goes above the step's, whose clock keeps running. */
  readonly note = (text: string): void => {
    const erase = this.current ? "\r\u001b[K" : "";
    this.stream.write(`${erase}${this.line(text)}\n`);
    this.draw();
  };

  stop(): void {
    this.finishLine();
    clearInterval(this.timer);
  }

  private line(text: string): string {
    return `${process.uptime().toFixed(1).padStart(6)} s  ${plain(text)}`;
  }

  /** A line that wraps could not be drawn over. */
  private draw(): void {
    if (this.current) this.stream.write(`\r${clip(this.line(this.current), (this.stream.columns || 80) - 1)}\u001b[K`);
  }

  private finishLine(): void {
    if (this.current) this.stream.write(`\r${this.line(this.current)}\u001b[K\n`);
    this.current = undefined;
  }
}
