/** Asks the user questions on the terminal. */
import { createInterface } from "node:readline";

let answers: AsyncIterator<string> | undefined;

/** Undefined if the input has ended. */
export async function ask(question: string): Promise<string | undefined> {
  process.stdout.write(`${question} `);
  answers ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const { done, value } = await answers.next();
  return done ? undefined : value.trim();
}

export async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} [y/N]`)) ?? "");
}
