/** Applies one scenario's rules to one play, and finds when the record first showed each failure. */
import { inflate, validate } from "../contracts/kit/host.ts";
import type { Program } from "../contracts/kit/program.ts";
import { messageOf } from "../evidence-schema/blocked.ts";
import type { ScenarioSpec } from "../evidence-schema/manifest.ts";
import type { ModelCall, Visit } from "../evidence-schema/provider.ts";
import type { Entry } from "../evidence-schema/record.ts";
import { Finding } from "../evidence-schema/verdict.ts";
import type { Failure } from "./blame.ts";
import { lateKill } from "./last-writes.ts";
import type { Play } from "./plays.ts";
import { noteOnUnansweredCalls } from "./unanswered-calls.ts";
import { viewAt } from "./view.ts";

/** The approved code, and what it reads beside the record. */
export interface Rules {
  readonly program: Program;
  readonly calls: readonly ModelCall[];
  readonly visits: readonly Visit[];
}

/** What a rule says, before anyone is blamed. */
export type Outcome = Failure | { readonly finding: Exclude<Finding, { result: "fail" }> };

export function isFailure(outcome: Outcome | undefined): outcome is Failure {
  return outcome?.finding.result === "fail";
}

export function completesOf(scenario: string): string {
  return `${scenario}/completes`;
}

export const CUT_SHORT = {
  result: "blocked",
  code: "not-observed",
  reason: "The record ends before the scenario does.",
} as const;

/** What a bundle's code gives is parsed like any other input. */
function guarded(find: () => unknown): Finding {
  try {
    return Finding.parse(find());
  } catch (error) {
    return { result: "blocked", code: "contract-error", reason: `The rule gave no finding: ${messageOf(error)}` };
  }
}

/** These codes say that the other side went away or is shutting down. */
const CONNECTION_LOST = [1001, 1006, 1012];

function isLostConnection(entry: Entry): boolean {
  if (entry.kind === "closed") return CONNECTION_LOST.includes(entry.code);
  return entry.kind === "broken" || (entry.kind === "done" && entry.outcome === "failed");
}

function failureAt(finding: Failure["finding"], { entries }: Play, shownMs: number): Failure {
  const lost = entries.findLast((entry) => entry.ms <= shownMs && isLostConnection(entry));
  return { finding, shownMs, lostConnectionMs: lost?.ms };
}

/** A failure stands once the record shows it. A pass needs the recorded end too. */
function completes(play: Play): Outcome {
  const { ending, steps } = play.progress;
  const finding = ending ? guarded(() => ending.finding) : CUT_SHORT;
  if (finding.result === "fail") return failureAt(finding, play, steps.at(-1)?.dueMs ?? play.begin.ms);
  const ended = play.entries.some(({ kind }) => kind === "end");
  return { finding: finding.result === "pass" && !ended ? CUT_SHORT : finding };
}

/** The least length, up to `most`, at which `holds` does. It holds at `most`, and goes on holding once it has begun. */
function firstLength(most: number, holds: (length: number) => boolean): number {
  let tooShort = 0;
  let enough = most;
  while (enough - tooShort > 1) {
    const middle = Math.floor((tooShort + enough) / 2);
    if (holds(middle)) enough = middle;
    else tooShort = middle;
  }
  return enough;
}

function check(rule: string, play: Play, { program, calls, visits }: Rules): Outcome {
  const findingAt = (length: number): Finding =>
    guarded(() => program.check(rule, { entries: viewAt(play, length), calls, visits, validate, inflate }));
  const finding = findingAt(play.entries.length);
  if (finding.result !== "fail") return { finding };
  const length = firstLength(play.entries.length, (shorter) => {
    const earlier = findingAt(shorter);
    return earlier.result === "fail" && earlier.expected === finding.expected;
  });
  return failureAt(finding, play, (play.entries[length - 1] ?? play.begin).ms);
}

function withNote(failure: Failure, play: Play, { calls }: Rules): Failure {
  const note = noteOnUnansweredCalls(play.entries, calls, failure.shownMs);
  return note === undefined ? failure : { ...failure, finding: { ...failure.finding, note } };
}

export function outcomesOf({ id, rules: specs }: ScenarioSpec, play: Play, rules: Rules): Map<string, Outcome> {
  // A server that was killed late had time to save what it had only acknowledged. What it lost even so is a failure.
  const late = lateKill(play.entries);
  return new Map(
    specs.map((rule): [string, Outcome] => {
      const outcome = rule.id === completesOf(id) ? completes(play) : check(rule.id, play, rules);
      if (isFailure(outcome)) return [rule.id, withNote(outcome, play, rules)];
      const unproven = late && outcome.finding.result === "pass";
      return [rule.id, unproven ? { finding: { result: "blocked", ...late } } : outcome];
    }),
  );
}
