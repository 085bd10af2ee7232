/** The status of a commit, over every attempt at its source tree. A second try never erases a failure. */
import { commitOf, type LoggedRun, treeOf } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Source } from "../evidence-schema/candidate.ts";
import type { Gap, Waiver } from "../evidence-schema/statements.ts";
import { differingTerm, type Terms } from "../evidence-schema/terms.ts";
import type { Result } from "../evidence-schema/verdict.ts";
import { exclusionByLog, exclusionOf } from "./exclusions.ts";
import type { History } from "./reader.ts";
import type { Rejudged, Rejudger } from "./rejudge.ts";

export interface JudgedAttempt extends Rejudged {
  /** The rules that failed in this attempt, and that the current approval requires. */
  readonly failed: readonly string[];
  readonly waiver: Waiver | undefined;
}

export interface CommitStatus {
  /** Of a release, this is its `subjectOf`. */
  readonly commit: string;
  readonly result: Result | "flaky";
  /** Why the result is blocked or flaky. */
  readonly causes: readonly Cause[];
  /** The attempt that the check is about. */
  readonly shown: JudgedAttempt;
  /** Every attempt at the same source tree, on the same terms. */
  readonly attempts: readonly JudgedAttempt[];
  /** The gaps in the log that may have taken another attempt with them. */
  readonly gaps: readonly Gap[];
}

/** A source tree is seldom run again after so long. */
const GAP_SHOWN_MS = 30 * 86_400_000;

/** What a check is about: a commit, or a published release. */
export function subjectOf(source: Source | null | undefined): string | undefined {
  return source?.kind === "release" ? treeOf(source) : commitOf(source)?.commit;
}

/** The finished runs of this very commit that the log does not exclude from publishing. */
function runsOfCommit(commit: string, { current, finished }: History): LoggedRun[] {
  return finished.filter(
    (run) => subjectOf(run.bound?.source) === commit && exclusionByLog(run, current) === undefined,
  );
}

function mayHaveCurrentTerms(terms: Partial<Terms>, { current }: History): boolean {
  return differingTerm(terms, current.predicate) === undefined;
}

/**
 * The runs whose failure counts against the commit: all runs of its source tree on the same terms.
 * Another commit, approval, key or selection of scenarios must be no way to start afresh.
 * Nor must the death of a controller, so runs with no end count too.
 */
function runsThatCountFor(commit: string, history: History): LoggedRun[] {
  const ownRuns = runsOfCommit(commit, history);
  if (ownRuns.length === 0) return [];
  const trees = ownRuns.map(({ bound }) => treeOf(bound?.source));
  // A run that is under way does not count yet, unless a run of the commit has ended since it began.
  const isOvertaken = (run: LoggedRun): boolean =>
    ownRuns.some(({ endedAt }) => endedAt !== undefined && endedAt > run.at);
  const unfinished = history.unfinished.filter((run) => !history.underWay.includes(run) || isOvertaken(run));
  return [...history.finished, ...unfinished].filter(
    (run) =>
      trees.includes(treeOf(run.bound?.source)) && !run.began.selfApproved && mayHaveCurrentTerms(run.began, history),
  );
}

function waiverOf({ run, approval }: LoggedRun, { waivers }: History): Waiver | undefined {
  return waivers.find((waiver) => waiver.run === run && waiver.approval === approval);
}

/** A failure counts if whole evidence shows it, or if the log names it. */
function requiredFailures(attempt: Rejudged, { current }: History): string[] {
  const { logged, verdict, isWhole, failedBeforePruning = [] } = attempt;
  const rules = isWhole ? verdict.scenarios.flatMap((scenario) => scenario.rules) : [];
  const inEvidence = rules.filter(({ result }) => result === "fail").map(({ id }) => id);
  const failed = new Set([...inEvidence, ...logged.failed, ...failedBeforePruning]);
  return [...failed].filter((id) => current.predicate.rules[id] === "required");
}

async function judgeAttempts(commit: string, history: History, rejudger: Rejudger): Promise<JudgedAttempt[]> {
  const attempts: JudgedAttempt[] = [];
  for (const run of runsThatCountFor(commit, history)) {
    const rejudged = await rejudger.rejudge(run);
    // The log entries of version 0.1.0 state no terms, so only the evidence can tell that they differ.
    if (!mayHaveCurrentTerms(rejudged.verdict, history)) continue;
    attempts.push({ ...rejudged, failed: requiredFailures(rejudged, history), waiver: waiverOf(run, history) });
  }
  return attempts;
}

function mayBeShownOn(commit: string, { logged, verdict }: JudgedAttempt, history: History): boolean {
  if (subjectOf(logged.bound?.source) !== commit || logged.state === "unfinished") return false;
  if (exclusionOf(logged, verdict, history.current) !== undefined) return false;
  // The log's word is enough to block a commit. A pass or a fail needs the signed provenance to name the commit.
  return verdict.result === "blocked" || subjectOf(verdict.source) === commit;
}

/** The latest attempt with a pass or a fail, and if possible with no waiver. A blocked attempt replaces neither. */
function chooseShown(candidates: readonly JudgedAttempt[]): JudgedAttempt | undefined {
  const conclusive = candidates.filter(({ verdict }) => verdict.result !== "blocked");
  const pruned = candidates.findLast((each) => each.failedBeforePruning && each.logged.ended?.result !== "blocked");
  return conclusive.findLast(({ waiver }) => !waiver) ?? conclusive.at(-1) ?? pruned ?? candidates.at(-1);
}

function flakyCause({ logged, failed }: JudgedAttempt): Cause {
  return { code: "flaky", reason: `The same source failed ${failed[0]} in the run ${logged.run}.` };
}

function lostFailuresOf({ logged }: JudgedAttempt, history: History): Cause[] {
  const tree = treeOf(logged.bound?.source);
  return history.lostFailures.flatMap((lost): Cause[] => {
    const rule = lost.failed.find((id) => history.current.predicate.rules[id] === "required");
    const isWaived = history.waivers.some(({ run }) => run === lost.run);
    if (lost.tree !== tree || !rule || isWaived || !mayHaveCurrentTerms(lost, history)) return [];
    return [
      { code: "flaky", reason: `The same source failed ${rule} in the run ${lost.run}, which the log has lost.` },
    ];
  });
}

function unprovenCause({ logged, verdict }: JudgedAttempt): Cause {
  const reason = `The run ${logged.run} of the same source cannot be judged: ${verdict.blockers[0]?.reason}`;
  return { code: "history-unproven", reason };
}

/** A commit passes only if the shown attempt passed, and every attempt without a waiver is proven free of failures. */
function decide(
  shown: JudgedAttempt,
  attempts: readonly JudgedAttempt[],
  history: History,
): Pick<CommitStatus, "result" | "causes"> {
  if (shown.verdict.result !== "pass") return { result: shown.verdict.result, causes: shown.verdict.blockers };
  const counted = attempts.filter(({ waiver }) => !waiver);
  const failing = counted.filter(({ failed }) => failed.length > 0);
  const failures = [...failing.map(flakyCause), ...lostFailuresOf(shown, history)];
  if (failures.length > 0) return { result: "flaky", causes: failures };
  const unproven = counted.filter(({ isWhole }) => !isWhole);
  if (unproven.length > 0) return { result: "blocked", causes: unproven.map(unprovenCause) };
  return { result: "pass", causes: [] };
}

/** Undefined if no attempt at this commit may be published. */
export async function statusOf(
  commit: string,
  history: History,
  rejudger: Rejudger,
): Promise<CommitStatus | undefined> {
  const attempts = await judgeAttempts(commit, history, rejudger);
  const shown = chooseShown(attempts.filter((attempt) => mayBeShownOn(commit, attempt, history)));
  if (!shown) return undefined;
  const gaps = history.gaps.filter(({ at }) => Date.parse(shown.logged.at) - Date.parse(at) < GAP_SHOWN_MS);
  return { commit, ...decide(shown, attempts, history), shown, attempts, gaps };
}

/** All that the log and the owner say of a commit. memory.json keeps digests of this, so its shape must not change. */
export function cacheKeyOf(commit: string, history: History): unknown[] {
  const attempts = runsThatCountFor(commit, history).map((run) => {
    const key = [run.run, waiverOf(run, history)?.at];
    // Version 0.1.0 did not judge an abandoned attempt. The longer key has such a commit's check worked out again.
    return run.ended ? key : [...key, run.state, run.failed];
  });
  return [history.current.digest, attempts];
}

/**
 * Whether only another attempt, waiver or approval can change the status.
 * Otherwise it can also change when evidence is restored, or when an unfinished run records more.
 */
export function isSettled({ shown, attempts }: CommitStatus): boolean {
  // A waived attempt is shown when no other attempt has a pass or a fail. Until one has, its evidence matters too.
  const hasUnwaivedVerdict = !shown.waiver && shown.verdict.result !== "blocked";
  const deciding = hasUnwaivedVerdict ? attempts.filter(({ waiver }) => !waiver) : attempts;
  return deciding.every(({ logged, isWhole }) => isWhole && logged.state !== "unfinished");
}
