/** What a rule is shown of a play that is cut short: neither less than the record proves, nor a half-finished step. */
import type { Entry } from "../evidence-schema/record.ts";
import type { Play } from "./plays.ts";
import type { Step } from "./replay.ts";

type Answer = Extract<Entry, { kind: "reply" | "broken" | "done" }>;

function isAnswer(entry: Entry): entry is Answer {
  return entry.kind === "reply" || entry.kind === "broken" || entry.kind === "done";
}

/** `close` and `end` only mark that an observation is whole. A verifier must not hide a failure by holding them back. */
function overdueMarks(due: readonly Step[], entries: readonly Entry[], last: Entry, scenario: string): Entry[] {
  const recorded = new Set(
    entries.flatMap((entry) => (entry.kind === "close" || entry.kind === "end" ? entry.step : [])),
  );
  const { seq, ms, incarnation } = last;
  return due.flatMap(({ kind, label, step }) =>
    (kind === "close" || kind === "end") && !recorded.has(step)
      ? { kind, scenario, label, step, seq, ms, incarnation }
      : [],
  );
}

/** The scenario is still asking under these labels, so what has come so far is not its last word. */
function labelsBeingPolled(due: readonly Step[], entries: readonly Entry[]): Set<string> {
  if (due.some(({ kind, label }) => kind === "end" && label === "end")) return new Set();
  const answered = new Set(entries.filter(isAnswer).map(({ step }) => step));
  const waiting = due.filter(({ kind, step }) => (kind === "request" || kind === "read") && !answered.has(step));
  return new Set(waiting.map(({ label }) => label));
}

/** The play as it stood after this many of its entries. */
export function viewAt({ entries: all, begin, progress }: Play, length: number): Entry[] {
  const entries = all.slice(0, length);
  const last = entries.at(-1) ?? begin;
  const due = progress.steps.filter(({ dueSeq }) => dueSeq <= last.seq);
  const polled = labelsBeingPolled(due, entries);
  const isPartOfPoll = (entry: Entry): boolean =>
    (entry.kind === "request" || isAnswer(entry)) && polled.has(entry.label);
  const settled = entries.filter((entry) => !isPartOfPoll(entry));
  return settled.concat(overdueMarks(due, entries, last, begin.scenario));
}
