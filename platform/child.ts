/** What a role's own process uses to talk to the process that started it. */
import { createInterface } from "node:readline";
import type * as z from "zod";
import { messageOf } from "../evidence-schema/blocked.ts";

/** Sends a line of JSON from a role's own process. */
export function tellParent(message: unknown): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, resolve));
}

/** Node answers SIGUSR1 by opening its debugger, through which a bundle's code in another process could read a key. */
export function refuseDebugger(): void {
  process.on("SIGUSR1", () => {});
}

/**
 * The body of a role's own process. Its settings come on standard input, where no other process can read them.
 * The process ends when that input closes, so it cannot outlive its parent.
 */
export async function serveParent<T>(
  settings: z.ZodType<T>,
  work: (settings: T, nextMessage: () => Promise<unknown>) => Promise<void>,
): Promise<never> {
  refuseDebugger();
  const input = createInterface({ input: process.stdin }).on("close", () => process.exit(1));
  const lines = input[Symbol.asyncIterator]();
  const nextMessage = async (): Promise<unknown> => JSON.parse((await lines.next()).value);
  try {
    await work(settings.parse(await nextMessage()), nextMessage);
    process.exit(0);
  } catch (error) {
    console.error(messageOf(error));
    process.exit(1);
  }
}
