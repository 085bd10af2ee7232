/**
 * The state of a pull request, or of an entry of the merge queue: which run it needs, whether that run may start,
 * and how far the run has come. The service schedules by this file, and the publisher reports by it.
 * Nothing here can make a check green. That takes evidence, which the publisher judges.
 */
import { type LoggedRun, sourceOf } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import { type Successor, waitingSuccessors } from "../evidence-schema/in-force.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Job } from "../service/api/formats.ts";
import type { Change, Changes } from "./changes.ts";

const MAX_TRIES = 3;
const COLLABORATORS = ["OWNER", "MEMBER", "COLLABORATOR"];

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

export function gatedUnder(approval: Signed<Approval>, change: Change): GatedChange {
  // For an entry of the merge queue, GitHub has made the merge already.
  const base = change.inMergeQueue ? undefined : change.base;
  return { change, target: { ref: change.head, base, approval }, baseAlone: { ref: change.base, approval } };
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

/** Whose code may run on the controller. */
export interface Admission {
  /** Logins in lower case, `@collaborators` or `@everyone`. */
  readonly authors: readonly string[];
  /** An operator's permission is for one head. It lasts when the base moves, and ends when the author pushes. */
  readonly permittedHeads: ReadonlySet<string>;
}

export function isAdmitted(change: Change, { authors, permittedHeads }: Admission): boolean {
  // Only someone who may merge can put a pull request into the merge queue.
  if (change.inMergeQueue) return true;
  if (permittedHeads.has(change.head)) return true;
  if (authors.includes("@everyone")) return true;
  const { login, association } = change.author;
  if (authors.includes("@collaborators") && COLLABORATORS.includes(association)) return true;
  return authors.includes(login.toLowerCase());
}

/** The heads whose merge has been queued or run before. These stay admitted after a restart of the service. */
export function headsAdmittedBefore(runs: readonly LoggedRun[], jobs: readonly Job[]): string[] {
  const ofRuns = runs.flatMap(({ began: { git } }) => (git?.base ? [git.ref] : []));
  const ofJobs = jobs.flatMap(({ candidate }) =>
    candidate.kind === "commit" && candidate.base ? [candidate.ref] : [],
  );
  return [...ofRuns, ...ofJobs];
}

export function isJobFor({ ref, base, approval }: Target, { candidate, gate }: Job): boolean {
  if (candidate.kind !== "commit") return false;
  return candidate.ref === ref && candidate.base === base && gate?.approval === approval.digest;
}

function isRunOf({ ref, base, approval }: Target, run: LoggedRun): boolean {
  const { git, filtered } = run.began;
  if (!git || filtered) return false;
  // Anyone can add to a log, so only the approved controller's entries count.
  if (run.approval !== approval.digest || run.key !== approval.predicate.keys.controller) return false;
  // An operator may have named the commit by its branch.
  const isSameCommit = git.ref === ref || sourceOf(run)?.commit === ref;
  return isSameCommit && git.base === base;
}

/** What the attempt log and the service's queue say of one target. */
export interface TargetState {
  /** Oldest first. */
  readonly runs: readonly LoggedRun[];
  /** The same, without the runs that were ended to make room for another run. */
  readonly tries: readonly LoggedRun[];
  readonly latestJob: Job | undefined;
}

export function stateOf(target: Target, logged: readonly LoggedRun[], jobs: readonly Job[]): TargetState {
  const runs = logged.filter((run) => isRunOf(target, run));
  const tries = runs.filter(({ ended }) => !ended?.blocked.includes("superseded"));
  return { runs, tries, latestJob: jobs.findLast((job) => isJobFor(target, job)) };
}

/** A verdict or a merge conflict is final. Any other cause of a blocked run may go away, so it is worth a new try. */
export function needsTry({ tries }: TargetState): boolean {
  const isFinal = ({ ended }: LoggedRun): boolean =>
    ended !== undefined && (ended.result !== "blocked" || ended.blocked.includes("merge-conflict"));
  return !tries.some(isFinal) && tries.length < MAX_TRIES;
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
