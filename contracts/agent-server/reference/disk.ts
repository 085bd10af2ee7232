/** Carries out the changes to the disk, in order. A fault can delay the changes that one kind of request makes. */
import { setTimeout } from "node:timers/promises";
import { type Fault, faulty } from "./faults.ts";

const LATE_MS = 300;

const LATE_CALLS: readonly [Fault, RegExp][] = [
  ["creation-saved-late", /^POST \/api\/conversations$/],
  ["deletion-saved-late", /^DELETE /],
  ["fork-saved-late", /\/fork$/],
  ["interrupt-saved-late", /\/interrupt$/],
  ["message-saved-late", /^POST .*\/events$/],
  ["pause-saved-late", /\/pause$/],
  ["policy-saved-late", /\/confirmation_policy$/],
  ["secret-saved-late", /\/secrets$/],
  ["switch-saved-late", /\/switch_llm$/],
  ["title-saved-late", /^PATCH /],
];

/** How many requests are under way whose changes must wait. */
let lateRequests = 0;

/** By conversation, the last change that is waiting. */
const waiting = new Map<string, Promise<void>>();

/** Answers one request. `call` is its method and path. */
export async function serving<T>(call: string, answer: () => Promise<T>): Promise<T> {
  if (!LATE_CALLS.some(([fault, pattern]) => faulty(fault) && pattern.test(call))) return answer();
  lateRequests += 1;
  try {
    return await answer();
  } finally {
    lateRequests -= 1;
  }
}

export function changeDisk(conversation: string, change: () => void): void {
  const before = waiting.get(conversation);
  if (lateRequests === 0 && !before) {
    change();
    return;
  }
  const done = Promise.all([before, lateRequests > 0 && setTimeout(LATE_MS)]).then(() => {
    if (waiting.get(conversation) === done) waiting.delete(conversation);
    try {
      change();
    } catch (error) {
      // The request has been answered, so a late change that meets a full disk is simply lost.
      console.error(error);
    }
  });
  waiting.set(conversation, done);
}
