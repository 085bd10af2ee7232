/** Finds the made-up names that `play.ts` and `script.ts` put into messages, answers, secrets and models. */

/**
 * The first mark in a value: `message-3.` for the message of step 3, or `reply-3-0` for the first reply to that
 * message.
 */
export function markOf(value: unknown): string {
  return /(message|reply)-\d+(-\d+|\.)/.exec(JSON.stringify(value) ?? "")?.[0] ?? "";
}

export function secretIn(text: string): string {
  return /marker-\w+-\w+/.exec(text)?.[0] ?? "";
}

export function modelIn(text: string): string {
  return /scripted-\w+/.exec(text)?.[0] ?? "";
}
