/** Posts the check that gives a commit's verdict. */
import { sourceOf } from "../evidence-schema/attempts.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { verdictCheck } from "./checks.ts";
import { type CommitStatus, runsThatCountFor, statusOf, waiverOf } from "./commit-status.ts";
import type { RoundContext } from "./dependencies.ts";
import { exclusionByLog, exclusionOf } from "./exclusions.ts";
import type { History } from "./reader.ts";
import { tryStep } from "./round.ts";

function digestOf(value: unknown): string {
  return sha256(JSON.stringify(value));
}

/** All that the log and the owner say of a commit. memory.json keeps digests of this, so its shape must not change. */
function cacheKeyOf(commit: string, history: History): unknown[] {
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
function isSettled({ shown, attempts }: CommitStatus): boolean {
  // A waived attempt is shown when no other attempt has a pass or a fail. Until one has, its evidence matters too.
  const hasUnwaivedVerdict = !shown.waiver && shown.verdict.result !== "blocked";
  const deciding = hasUnwaivedVerdict ? attempts.filter(({ waiver }) => !waiver) : attempts;
  return deciding.every(({ logged, isWhole }) => isWhole && logged.state !== "unfinished");
}

/**
 * `postedDigest` is what the memory has of the commit's check on GitHub. For a settled check, that is the digest of
 * the cache key. For any other check it covers the check's text too, so that check is posted again when it changes.
 */
async function postCommit(
  context: RoundContext,
  history: History,
  commit: string,
  postedDigest?: string,
): Promise<void> {
  const cacheKey = cacheKeyOf(commit, history);
  if (postedDigest === digestOf(cacheKey)) return;
  const status = await statusOf(commit, history, context.rejudger);
  if (!status) {
    context.memory.commits[commit] = digestOf(cacheKey);
    return;
  }
  const check = verdictCheck(status, context.links);
  const digest = digestOf(isSettled(status) ? cacheKey : [cacheKey, check]);
  if (digest !== postedDigest) await context.post(check);
  context.memory.commits[commit] = digest;
}

/** Posts the check of the run's commit, even if that has been posted before. */
export async function postCommitOfRun(context: RoundContext, history: History, id: string): Promise<void> {
  const refusal = (why: string): Blocked => new Blocked("unpublishable", `The run ${id} is not published: ${why}.`);
  const run = history.finished.find((each) => each.run === id);
  if (!run) throw refusal("the controller's log does not have its end");
  const excludedByLog = exclusionByLog(run, history.current);
  if (excludedByLog) throw refusal(excludedByLog);
  const { verdict } = await context.rejudger.rejudge(run);
  const excluded = exclusionOf(run, verdict, history.current);
  if (excluded) throw refusal(excluded);

  const source = sourceOf(run);
  if (!source) throw refusal("it names no commit");
  if (source.merge) throw new Blocked("unpublishable", `The run ${id} is of a merge, which only --gate posts.`);
  await postCommit(context, history, source.commit);
}

/** A merge that the controller made is left out, since GitHub does not have that commit. */
function publishableCommits({ finished, current }: History): Set<string> {
  const runs = finished.filter((run) => exclusionByLog(run, current) === undefined);
  const sources = runs.flatMap((run) => sourceOf(run) ?? []);
  return new Set(sources.filter(({ merge }) => !merge).map(({ commit }) => commit));
}

export async function postAllCommits(context: RoundContext, history: History): Promise<void> {
  const { memory, round } = context;
  const commits = publishableCommits(history);
  memory.commits = Object.fromEntries(Object.entries(memory.commits).filter(([commit]) => commits.has(commit)));
  for (const commit of commits) {
    await tryStep(round, () => postCommit(context, history, commit, memory.commits[commit]));
  }
}
