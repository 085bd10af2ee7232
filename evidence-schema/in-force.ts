/**
 * Which approval is in force. The controller, the service and the publisher all decide by these rules.
 * The rules read no file and no clock: the caller brings the time, the attempt log and GitHub's answers.
 *
 * A "successor" is an approval that names a pull request. Until that pull request merges, the successor judges only
 * that pull request. After the merge, the successor is in force for everything.
 */
import { Blocked, type Cause, causeOf } from "./blocked.ts";
import { repositoryKey } from "./repository.ts";
import { type Approval, checkValidity, type Signed } from "./statements.ts";

export type Successor = Signed<Approval & { pull: number }>;

export function isSuccessor(approval: Signed<Approval>): approval is Successor {
  return approval.predicate.pull !== undefined;
}

/** Why the approval is not valid at `now`. Old evidence can always be judged, but nothing new runs or merges. */
export function expiryOf({ predicate }: Signed<Approval>, now: Date): Cause | undefined {
  try {
    checkValidity(predicate, now.toISOString());
    return undefined;
  } catch (error) {
    return causeOf(error);
  }
}

/** What a run's first entry in the log says of its approval. */
export interface ApprovalInLog {
  readonly owner: string;
  readonly repository: string | null;
  readonly version: number;
  readonly pull?: number | undefined;
  readonly daily?: boolean | undefined;
}

/** A controller may run under a valid approval, unless its log shows a run under a later one by the same owner. */
export function checkMayRunUnder(
  approval: Approval,
  ownerId: string,
  logged: readonly ApprovalInLog[],
  now: Date,
): void {
  checkValidity(approval, now.toISOString());
  for (const began of logged) {
    // A successor also runs before it is in force. Only a daily run under a successor proves that it is in force.
    const mayBeBeforeMerge = began.pull !== undefined && !began.daily;
    if (mayBeBeforeMerge) continue;
    const hasSameOwnerAndRepository = began.owner === ownerId && began.repository === approval.repository;
    if (hasSameOwnerAndRepository && began.version > approval.version) {
      const reason = `This is approval ${approval.version}, but ${began.version} has run here.`;
      throw new Blocked("approval-superseded", reason);
    }
  }
}

export function isLater(approval: Signed<Approval>, than: Signed<Approval>): boolean {
  return approval.predicate.version > than.predicate.version;
}

/**
 * Only a later approval for the same repository may replace `current`. To offer `current` again is allowed.
 * The repository may have a new name only in the approval that the owner signed to follow `current` itself.
 */
export function checkMayReplace(current: Signed<Approval>, next: Signed<Approval>): void {
  const before = current.predicate;
  const after = next.predicate;
  const isSameRepository = repositoryKey(after.repository ?? "") === repositoryKey(before.repository ?? "");
  if (!isSameRepository && after.previous !== current.digest) {
    throw new Blocked("not-approved", `This approval is for ${after.repository}, not for ${before.repository}.`);
  }
  if (next.digest === current.digest || isLater(next, current)) return;
  const reason = `This is approval ${after.version}, and ${before.version} is in force.`;
  const advice = before.pull ? ` It came with pull request ${before.pull}: approve again with it as --previous.` : "";
  throw new Blocked("approval-superseded", `${reason}${advice}`);
}

/** What a service or a publisher starts with: the later of the approval in its flags and the approval that it stored. */
export function approvalAtStart(given: Signed<Approval>, stored: Signed<Approval> | undefined): Signed<Approval> {
  if (given.predicate.selfApproved) throw new Blocked("not-approved", "A self-approval holds for its own run alone.");
  // A flag is no proof that the successor's pull request has merged.
  if (isSuccessor(given) && (stored === undefined || isLater(given, stored))) {
    const { version, pull } = given.predicate;
    const advice = "Start from an approval that names no pull request: the previous approval, or a renewal.";
    throw new Blocked("not-approved", `Approval ${version} is for pull request ${pull}. ${advice}`);
  }
  if (stored === undefined) return given;
  if (isLater(stored, given)) {
    checkMayReplace(given, stored);
    return stored;
  }
  checkMayReplace(stored, given);
  return given;
}

/** The successors that the owner reviewed against `current`. All other successors have lapsed. */
export function waitingSuccessors(current: Signed<Approval>, approvals: readonly Signed<Approval>[]): Successor[] {
  return approvals.filter(isSuccessor).filter(({ predicate }) => predicate.previous === current.digest);
}

/** Whether `next` may join the successors that wait. It takes the place of an earlier one for the same pull request. */
export function checkMayWait(next: Successor, current: Signed<Approval>, waiting: readonly Successor[]): void {
  const { pull, notBefore, previous } = next.predicate;
  if (previous !== current.digest) {
    const reason = `The successor does not follow approval ${current.predicate.version}, which is in force: approve it again.`;
    throw new Blocked("approval-superseded", reason);
  }
  if (waiting.some(({ predicate }) => predicate.pull === pull && predicate.notBefore > notBefore)) {
    throw new Blocked("approval-superseded", `Pull request ${pull} has a later successor than this one.`);
  }
}

/** `mergedAt` is when the successor's pull request merged, as GitHub says. */
export interface SuccessorMerge {
  readonly successor: Successor;
  readonly mergedAt: string | undefined;
}

/** Of the waiting successors, the one whose pull request merged first comes into force. The others then lapse. */
export function firstMerged(merges: readonly SuccessorMerge[]): Successor | undefined {
  const merged = merges.flatMap(({ successor, mergedAt }) =>
    mergedAt ? [{ successor, time: Date.parse(mergedAt) }] : [],
  );
  return merged.sort((a, b) => a.time - b.time)[0]?.successor;
}

/** A publisher does not take the controller's word that a successor is in force. GitHub must confirm the merge. */
export function checkHasMerged({ predicate }: Successor, onGitHub: "merged" | "not merged" | "not asked"): void {
  if (onGitHub === "merged") return;
  const holds = `The controller holds approval ${predicate.version}, for pull request ${predicate.pull}`;
  const why =
    onGitHub === "not merged" ? "which has not merged" : "and only with --gate can the publisher see that merge";
  throw new Blocked("not-approved", `${holds}, ${why}.`);
}

/**
 * The approval against which a daily run is published. That is `current`, with one exception: a successor can come
 * into force while the run is under way. The run then keeps the approval that the successor replaced.
 */
export function approvalForDailyRun(
  current: Signed<Approval>,
  ranUnder: Signed<Approval> | undefined,
): Signed<Approval> {
  if (ranUnder === undefined || !isSuccessor(current)) return current;
  return ranUnder.digest === current.predicate.previous ? ranUnder : current;
}
