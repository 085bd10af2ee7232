/** Writes to the terminal. Whatever is written is text: no control character gets through. */
import { Progress } from "../reports/progress.ts";
import { plain, plainJson } from "../reports/text.ts";

export const EXIT = { pass: 0, fail: 1, blocked: 2, usage: 64 } as const;

const WRITE_LENGTH = 2 ** 16;

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${plain(line)}\n`).join(""));
}

export function printJson(value: object): void {
  process.stdout.write(`${plainJson(value)}\n`);
}

/** As `printJson`, for an object whose first member is a list that may not fit into memory. Each item has one line. */
export async function printJsonWithList(name: string, items: AsyncIterable<object>, others: object): Promise<void> {
  let text = `{\n  ${JSON.stringify(name)}: [`;
  let separator = "";
  for await (const item of items) {
    text += `${separator}\n    ${plain(JSON.stringify(item))}`;
    separator = ",";
    if (text.length < WRITE_LENGTH) continue;
    await new Promise((resolve) => process.stdout.write(text, resolve));
    text = "";
  }
  process.stdout.write(`${text}\n  ],${plainJson(others).slice(1)}\n`);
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
