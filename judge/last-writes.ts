/** "Acknowledged, then killed" must mean at once. The record says how long it was. */
import type { Cause } from "../evidence-schema/blocked.ts";
import { type Entry, MAX_KILL_GAP_MS } from "../evidence-schema/record.ts";

type Reply = Extract<Entry, { kind: "reply" }>;

/** Takes one scenario's entries. Says why, if the server ran on too long after it had answered a last write. */
export function lateKill(entries: readonly Entry[]): Cause | undefined {
  let held: number[] = [];
  let lastWrites: number[] = [];
  let firstReply: Reply | undefined;
  for (const entry of entries) {
    if (entry.kind === "request" && entry.held) held.push(entry.step);
    else if (entry.kind === "restart") {
      lastWrites = held;
      held = [];
    } else if (entry.kind === "request" || entry.kind === "open") held = [];
    else if (entry.kind === "reply" && lastWrites.includes(entry.step)) firstReply ??= entry;
    else if (entry.kind === "server" && entry.event === "killed" && firstReply) {
      const gapMs = Math.ceil((entry.stoppedMs ?? entry.ms) - firstReply.ms);
      if (gapMs > MAX_KILL_GAP_MS) {
        const reason = `The server was killed ${gapMs} ms after it had acknowledged "${firstReply.label}" (entry ${firstReply.seq}), and the limit is ${MAX_KILL_GAP_MS} ms.`;
        return { code: "kill-late", reason };
      }
      firstReply = undefined;
    }
  }
  return undefined;
}
