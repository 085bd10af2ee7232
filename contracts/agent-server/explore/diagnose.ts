/** Reads from the record what a search needs beyond the verdict. No bundle contains this file. */
import { Settled } from "../../kit/finding.ts";
import { clip, type Entry } from "../../kit/index.ts";
import { Observed } from "../../kit/observed.ts";
import type { Observations } from "../../kit/program.ts";
import { type Audit, audit } from "./audit.ts";
import type { CauseName } from "./causes.ts";
import type { Sequence } from "./sequence.ts";

/** The kit can fail these rules at any step, so the entry that shows the failure tells their faults apart. */
const TOLD_APART_BY_ENTRY = ["completes", "well-formed"];
const MAX_SYMPTOM_LENGTH = 120;

export interface Diagnosis {
  /** Failures with the same cause are one finding. */
  readonly cause: string;
  /** The number of the step at which the failure showed. Undefined if that is unknown, or was in the twin. */
  readonly lastStep: number | undefined;
}

/** Audits each play of a sequence that reached its last step. A sequence has two plays if it got an isolated retry. */
export function auditPlays(sequence: Sequence, plays: readonly Observations[]): Audit[] {
  return plays.flatMap((play) => {
    try {
      return [audit(new Observed(play), sequence)];
    } catch (error) {
      if (error instanceof Settled) return [];
      throw error;
    }
  });
}

/** The route that the entry's step asked for, without its ids and its query. */
function routeOf({ step }: { readonly step: number }, entries: readonly Entry[]): string {
  const asked = entries.find((entry) => "step" in entry && entry.step === step);
  if (asked?.kind !== "request" && asked?.kind !== "open") return "a socket";
  const path = asked.path.replace(/\?.*/, "").replace(/[0-9a-f-]{32,}/g, "ID");
  return asked.kind === "request" ? `${asked.method} ${path}` : `the socket ${path}`;
}

/** The same words for the same fault in any sequence. */
function describe(entry: Entry, entries: readonly Entry[]): string {
  switch (entry.kind) {
    case "reply":
      return `${entry.status} to ${routeOf(entry, entries)}`;
    case "request":
    case "open":
      return `no answer to ${routeOf(entry, entries)}`;
    case "closed":
      return `a socket closed with ${entry.code}`;
    case "server":
      return `the server ${entry.event}`;
    default:
      return `at an entry of the kind ${entry.kind}`;
  }
}

/** Describes the last entry that a failure cites. A probe only shows that time has passed. */
function symptomIn(cited: readonly number[], plays: readonly Observations[]): string | undefined {
  for (const { entries } of plays) {
    const entry = entries.findLast(({ kind, seq }) => kind !== "probe" && cited.includes(seq));
    if (entry) return describe(entry, entries);
  }
  return undefined;
}

/** `cited` are the numbers of the entries that the rule's failure points at. */
export function diagnose(
  ruleName: string,
  cited: readonly number[],
  plays: readonly Observations[],
  audits: readonly Audit[],
): Diagnosis {
  const [failure] = audits.flatMap(({ failures }) => failures.get(ruleName as CauseName) ?? []);
  const symptom = TOLD_APART_BY_ENTRY.includes(ruleName) ? symptomIn(cited, plays) : failure?.symptom;
  const cause = symptom ? `${ruleName}: ${clip(symptom, MAX_SYMPTOM_LENGTH)}` : ruleName;
  return { cause, lastStep: failure?.lastStep };
}
