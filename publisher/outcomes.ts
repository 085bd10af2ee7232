/** Adds the judged evidence to a change's state. Only evidence of this very head, base and approval gives a verdict. */
import { type LoggedRun, sourceOf } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Source } from "../evidence-schema/candidate.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import {
  type GatedChange,
  needsTry,
  progressOf,
  stateOf,
  type Target,
  type TargetState,
} from "../github/change-state.ts";
import { type CommitStatus, statusOf } from "./commit-status.ts";
import { type Comparison, compareWithBase } from "./comparison.ts";
import type { Snapshot } from "./reader.ts";
import type { Rejudger } from "./rejudge.ts";

/** How the base does without the change. It is `awaited` while its run may yet give a verdict. */
export type BaseResult = { readonly verdict: Verdict; readonly comparison: Comparison } | "awaited" | "blocked";

export type Outcome =
  | { readonly kind: "queued" | "running" | "held" | "unserved" | "blocked"; readonly causes: readonly Cause[] }
  | { readonly kind: "judged"; readonly status: CommitStatus; readonly base: BaseResult };

function stateIn({ finished, controller }: Snapshot, target: Target): TargetState {
  return stateOf(target, finished, controller.jobs);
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
  const [commit] = stateIn(snapshot, target).runs.flatMap((run) => sourceOf(run)?.commit ?? []);
  if (!commit) return undefined;
  const status = await statusOf(commit, { ...snapshot, current: target.approval }, rejudger);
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
async function whyNoVerdict(lastTry: LoggedRun, rejudger: Rejudger): Promise<readonly Cause[]> {
  const { blockers } = (await rejudger.rejudge(lastTry)).verdict;
  if (blockers.length > 0) return blockers;
  return [{ code: "proof-foreign", reason: `The run ${lastTry.run} is not a whole one of this change.` }];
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
      return { kind: "blocked", causes: await whyNoVerdict(progress.lastTry, rejudger) };
  }
}
