/**
 * The state of a pull request, or of an entry of the merge queue: which run it needs, and how far that run has come.
 * The service schedules by this file, and the publisher reports by it.
 * Nothing here can make a check green. That takes evidence, which the publisher judges.
 */
import { type LoggedRun, sourceOf } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import { GitId } from "../evidence-schema/candidate.ts";
import { type Successor, waitingSuccessors } from "../evidence-schema/in-force.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { LogView } from "../platform/log/view.ts";
import type { Job } from "../service/api/formats.ts";
import type { Change, Changes } from "./changes.ts";

const MAX_TRIES = 3;

/** A run of the whole contract under one approval: on the commit `ref`, or on the merge of `ref` into `base`. */
export interface Target {
  readonly ref: string;
  readonly base?: string | undefined;
  readonly approval: Signed<Approval>;
}

export interface GatedChange {
  readonly change: Change;
  /** The run that decides whether the change may merge. */
  readonly target: Target;
  /** The run that tells what is the change's doing. */
  readonly baseAlone: Target;
}

/** What the attempt log and the service's queue say. Each list is oldest first. */
export interface Activity {
  readonly runs: readonly LoggedRun[];
  readonly jobs: readonly Job[];
}

/** The runs of these changes and of their bases, with every other run of the same source trees. */
export function runsAbout(changes: readonly Change[], log: LogView): LoggedRun[] {
  const commits = changes.flatMap(({ head, base }) => [head, base]);
  const earlierBases = log.select({ commits }).flatMap(({ began }) => began.git?.base ?? []);
  return log.select({ commits: [...commits, ...earlierBases] });
}

export function gatedOn(base: string, approval: Signed<Approval>, change: Change): GatedChange {
  // For an entry of the merge queue, GitHub has made the merge already.
  const target = { ref: change.head, base: change.inMergeQueue ? undefined : base, approval };
  return { change, target, baseAlone: { ref: base, approval } };
}

/** The base of the head's open job, or else of its latest try if that base needs no more tries. */
function keptBase(head: string, approval: Signed<Approval>, activity: Activity): string | undefined {
  for (const { state, candidate, gate } of activity.jobs) {
    const isOfHead = candidate.kind === "commit" && candidate.ref === head && gate?.approval === approval.digest;
    if (isOfHead && state !== "ended" && candidate.base) return candidate.base;
  }
  const base = triesOfHead(head, approval, activity).at(-1)?.began.git?.base;
  return base && !needsTry(stateOf({ ref: head, base, approval }, activity)) ? base : undefined;
}

/** With a merge queue, a head keeps its result when the base moves. Without one, a result holds for one base alone. */
export function gatedUnder(approval: Signed<Approval>, change: Change, activity: Activity): GatedChange {
  const keepsResult = !change.inMergeQueue && change.viaMergeQueue;
  const kept = keepsResult ? keptBase(change.head, approval, activity) : undefined;
  return gatedOn(kept ?? change.base, approval, change);
}

/**
 * The approval that will be in force when the change lands: the change's own successor, or else `current`.
 * An entry of the merge queue contains every entry ahead of it, so there the successor that lands first counts.
 */
export async function approvalFor(
  change: Change,
  open: readonly Change[],
  approvals: { readonly current: Signed<Approval>; readonly successors: readonly Signed<Approval>[] },
  changes: Changes,
): Promise<Signed<Approval>> {
  const waiting = waitingSuccessors(approvals.current, approvals.successors);
  const successorOf = ({ pull }: Change): Successor | undefined =>
    waiting.find(({ predicate }) => predicate.pull === pull);
  if (!change.inMergeQueue) return successorOf(change) ?? approvals.current;

  const others = open.filter((entry) => entry.inMergeQueue && entry !== change && successorOf(entry) !== undefined);
  let first: Change = change;
  for (const other of others) {
    const isAhead = await changes.contains(first.head, other.head);
    if (isAhead) first = other;
  }
  return successorOf(first) ?? approvals.current;
}

export function isJobFor({ ref, base, approval }: Target, { candidate, gate }: Job): boolean {
  if (candidate.kind !== "commit") return false;
  return candidate.ref === ref && candidate.base === base && gate?.approval === approval.digest;
}

function isWholeRunOf(ref: string, approval: Signed<Approval>, run: LoggedRun): boolean {
  const { git, filtered } = run.began;
  // An operator may have named the commit by its branch.
  const isSameCommit = git?.ref === ref || sourceOf(run)?.commit === ref;
  if (!git || filtered || !isSameCommit) return false;
  // Anyone can add to a log, so only the approved controller's entries count.
  return run.approval === approval.digest && run.key === approval.predicate.keys.controller;
}

function isTry({ ended }: LoggedRun): boolean {
  return !ended?.blocked.includes("superseded");
}

/** The tries at merging this head into any base. */
export function triesOfHead(head: string, approval: Signed<Approval>, { runs }: Activity): LoggedRun[] {
  const ofHead = runs.filter((run) => isWholeRunOf(head, approval, run));
  return ofHead.filter((run) => isTry(run) && GitId.safeParse(run.began.git?.base).success);
}

/** What the attempt log and the service's queue say of one target. */
export interface TargetState {
  /** Oldest first. */
  readonly runs: readonly LoggedRun[];
  /** The same, without the runs that were ended to make room for another run. */
  readonly tries: readonly LoggedRun[];
  readonly latestJob: Job | undefined;
}

export function stateOf(target: Target, activity: Activity): TargetState {
  const { ref, base, approval } = target;
  const runs = activity.runs.filter((run) => isWholeRunOf(ref, approval, run) && run.began.git?.base === base);
  return { runs, tries: runs.filter(isTry), latestJob: activity.jobs.findLast((job) => isJobFor(target, job)) };
}

/** A verdict or a merge conflict is final. Any other cause of a blocked run may go away. */
export function hasFinalTry({ tries }: TargetState): boolean {
  return tries.some(({ ended }) => ended && (ended.result !== "blocked" || ended.blocked.includes("merge-conflict")));
}

export function needsTry(state: TargetState): boolean {
  return !hasFinalTry(state) && state.tries.length < MAX_TRIES;
}

export function hasFailed({ runs }: TargetState): boolean {
  return runs.some(({ ended }) => ended?.result === "fail");
}

export function hasPassed({ runs }: TargetState): boolean {
  return runs.some(({ ended }) => ended?.result === "pass");
}

export type Progress =
  | { readonly kind: "untried" | "queued" | "running" }
  | { readonly kind: "tried"; readonly lastTry: LoggedRun }
  /** The job was refused before its run began, so the service's word is all that there is. */
  | { readonly kind: "refused"; readonly causes: readonly Cause[] };

export function progressOf({ tries, latestJob }: TargetState): Progress {
  if (latestJob?.state === "running") return { kind: "running" };
  if (latestJob && latestJob.state !== "ended") return { kind: "queued" };
  const lastTry = tries.at(-1);
  if (lastTry) return { kind: "tried", lastTry };
  const causes = latestJob?.blockers.filter(({ code }) => code !== "superseded") ?? [];
  return causes.length > 0 ? { kind: "refused", causes } : { kind: "untried" };
}
