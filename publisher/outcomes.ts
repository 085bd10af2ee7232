/** Adds the judged evidence to a change's state. Only evidence of this very head, base and approval gives a verdict. */
import { type LoggedRun, pruningOf, sourceOf } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Source } from "../evidence-schema/candidate.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import {
  type Activity,
  type GatedChange,
  needsTry,
  progressOf,
  stateOf,
  type Target,
  type TargetState,
} from "../github/change-state.ts";
import { type CommitStatus, cacheKeyOf, isSettled, statusOf } from "./commit-status.ts";
import { type Comparison, compareWithBase } from "./comparison.ts";
import type { Snapshot } from "./reader.ts";
import type { Rejudger } from "./rejudge.ts";

/** How the base does without the change. It is `awaited` while its run may yet give a verdict. */
export type BaseResult = { readonly verdict: Verdict; readonly comparison: Comparison } | "awaited" | "blocked";

export type Outcome =
  | { readonly kind: "queued" | "running" | "held" | "unserved"; readonly causes: readonly Cause[] }
  /** `isWhole` says that the causes come from the very evidence that the log names. */
  | { readonly kind: "blocked"; readonly causes: readonly Cause[]; readonly isWhole?: boolean }
  | { readonly kind: "judged"; readonly status: CommitStatus; readonly base: BaseResult };

export function activityIn({ finished, controller }: Snapshot): Activity {
  return { runs: finished, jobs: controller.jobs };
}

function stateIn(snapshot: Snapshot, target: Target): TargetState {
  return stateOf(target, activityIn(snapshot));
}

function builtCommitOf({ runs }: TargetState): string | undefined {
  return runs.flatMap((run) => sourceOf(run)?.commit ?? [])[0];
}

function isSourceOf({ ref, base }: Target, source: Source | undefined): boolean {
  if (source?.kind !== "git") return false;
  if (source.merge) return source.merge.head === ref && source.merge.base === base;
  return source.commit === ref && base === undefined;
}

async function statusOfTarget(
  target: Target,
  snapshot: Snapshot,
  rejudger: Rejudger,
): Promise<CommitStatus | undefined> {
  const commit = builtCommitOf(stateIn(snapshot, target));
  if (!commit) return undefined;
  const status = await statusOf(commit, { ...snapshot, current: target.approval }, rejudger);
  if (status?.shown.failedBeforePruning) return status;
  // The log only leads to the evidence. It is the signed provenance that says what was built.
  return isSourceOf(target, status?.shown.verdict.source) ? status : undefined;
}

async function resultOfBase(
  change: CommitStatus,
  baseAlone: Target,
  snapshot: Snapshot,
  rejudger: Rejudger,
): Promise<BaseResult> {
  const base = await statusOfTarget(baseAlone, snapshot, rejudger);
  if (!base || base.shown.verdict.result === "blocked")
    return needsTry(stateIn(snapshot, baseAlone)) ? "awaited" : "blocked";
  return { verdict: base.shown.verdict, comparison: await compareWithBase(change, base, rejudger) };
}

/** For a try that gave the change no verdict. If the try was not blocked, its evidence is of something else. */
async function withoutVerdict(lastTry: LoggedRun, rejudger: Rejudger): Promise<Outcome> {
  const { verdict, isWhole } = await rejudger.rejudge(lastTry);
  const foreign: Cause = { code: "proof-foreign", reason: `The run ${lastTry.run} is not a whole one of this change.` };
  return { kind: "blocked", causes: verdict.blockers.length > 0 ? verdict.blockers : [foreign], isWhole };
}

function untriedOutcome({ change }: GatedChange, { controller: { gate } }: Snapshot): Outcome {
  const isHeld = !change.inMergeQueue && gate?.held.includes(change.pull);
  return { kind: isHeld ? "held" : "queued", causes: gate?.trouble ? [gate.trouble] : [] };
}

export async function outcomeOf(gated: GatedChange, snapshot: Snapshot, rejudger: Rejudger): Promise<Outcome> {
  const status = await statusOfTarget(gated.target, snapshot, rejudger);
  if (status && status.shown.verdict.result !== "blocked") {
    return { kind: "judged", status, base: await resultOfBase(status, gated.baseAlone, snapshot, rejudger) };
  }

  // From here on there is no pass or fail, so the controller's word can only keep the check pending or block it.
  const progress = progressOf(stateIn(snapshot, gated.target));
  switch (progress.kind) {
    case "untried":
      return untriedOutcome(gated, snapshot);
    case "queued":
    case "running":
      return { kind: progress.kind, causes: [] };
    case "refused":
      return { kind: "blocked", causes: progress.causes };
    case "tried":
      if (status?.shown.logged === progress.lastTry) return { kind: "judged", status, base: "awaited" };
      return withoutVerdict(progress.lastTry, rejudger);
  }
}

/** Whether only the log or the owner can change the outcome. Otherwise restored evidence can change it too. */
export function isOutcomeSettled(outcome: Outcome, { target }: GatedChange): boolean {
  const baseDecides = target.approval.predicate.noRegressions;
  if (outcome.kind === "blocked") return outcome.isWhole === true;
  if (outcome.kind !== "judged") return false;
  return isSettled(outcome.status) && !(baseDecides && outcome.base === "blocked");
}

/** All that the log and the owner say of a change and of its base. Reading it needs no evidence. */
export interface LoggedGrounds {
  readonly change: unknown;
  readonly base: unknown;
  /** Whether the change has runs, and the retention has removed the evidence of them all. */
  readonly isPruned: boolean;
}

export function loggedGroundsOf({ target, baseAlone }: GatedChange, snapshot: Snapshot): LoggedGrounds {
  const history = { ...snapshot, current: target.approval };
  const allOf = (state: TargetState): unknown => {
    const commit = builtCommitOf(state);
    return [state.runs.map(({ run }) => run), commit && cacheKeyOf(commit, history)];
  };
  const own = stateIn(snapshot, target);
  const base = stateIn(snapshot, baseAlone);
  // Unless it can make the check red, the base only informs. One more run of the base is then not worth a new judging.
  const baseDecides = target.approval.predicate.noRegressions;
  const firstVerdict = base.runs.find(({ ended }) => ended && ended.result !== "blocked")?.run;
  return {
    change: [target.approval.digest, target.base, allOf(own), progressOf(own).kind],
    base: [baseAlone.ref, firstVerdict ?? needsTry(base), baseDecides ? allOf(base) : null],
    isPruned:
      own.runs.length > 0 && own.runs.every((run) => pruningOf(run, snapshot.current.predicate.keys.controller)),
  };
}
