/** "Acknowledged, then killed" must mean at once. The record shows how long the server had between the two. */
import type { Cause } from "../evidence-schema/blocked.ts";
import { type Entry, MAX_KILL_GAP_MS } from "../evidence-schema/record.ts";

type Of<Kind> = Extract<Entry, { kind: Kind }>;

/** The steps of the requests that were held for this restart, and not for an earlier one. */
function lastWritesOf(restart: Of<"restart">, entries: readonly Entry[]): number[] {
  const before = entries.filter(({ seq }) => seq < restart.seq);
  const since = before.slice(before.findLastIndex(({ kind }) => kind === "restart") + 1);
  return since.flatMap((entry) => (entry.kind === "request" && entry.heldFor === "restart" ? entry.step : []));
}

function lateAt(restart: Of<"restart">, entries: readonly Entry[]): Cause | undefined {
  const writes = lastWritesOf(restart, entries);
  const after = entries.filter(({ seq }) => seq > restart.seq);
  const reply = after.find((entry): entry is Of<"reply"> => entry.kind === "reply" && writes.includes(entry.step));
  const kill = after.find(
    (entry): entry is Of<"server"> => entry.kind === "server" && entry.event === "killed" && !entry.second,
  );
  const done = after.find((entry): entry is Of<"done"> => entry.kind === "done" && entry.step === restart.step);
  if (!reply || !kill) return undefined;
  const gapMs = Math.ceil((kill.stoppedMs ?? kill.ms) - reply.ms + (done?.stallMs ?? 0));
  if (gapMs <= MAX_KILL_GAP_MS) return undefined;
  const acknowledged = `it had acknowledged "${reply.label}" (entry ${reply.seq})`;
  const reason = `The server was killed up to ${gapMs} ms after ${acknowledged}, and the limit is ${MAX_KILL_GAP_MS} ms.`;
  return { code: "kill-late", reason };
}

/** Gives a cause if, in one play's entries, the server ran on too long after it had answered a last write. */
export function lateKill(entries: readonly Entry[]): Cause | undefined {
  return entries.flatMap((entry) => (entry.kind === "restart" ? (lateAt(entry, entries) ?? []) : []))[0];
}
