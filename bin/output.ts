/** Writes to the terminal. Whatever is written is text: no control character gets through. */
import { Progress } from "../reports/progress.ts";
import { plain, plainJson } from "../reports/text.ts";

export const EXIT = { pass: 0, fail: 1, blocked: 2, usage: 64 } as const;

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${plain(line)}\n`).join(""));
}

export function printJson(value: object): void {
  process.stdout.write(`${plainJson(value)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

/** With the time, for what runs unattended. */
export function log(text: string): void {
  warn(`${new Date().toISOString().slice(0, 19)}Z  ${text}`);
}

/** Shows what `work` says on standard error, for as long as it works. */
export async function withProgress<T>(work: (say: Progress["say"], note: Progress["note"]) => Promise<T>): Promise<T> {
  const progress = new Progress(process.stderr);
  try {
    return await work(progress.say, progress.note);
  } finally {
    progress.stop();
  }
}
