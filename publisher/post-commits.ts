/** Posts the check that gives a commit's verdict. */
import { sourceOf } from "../evidence-schema/attempts.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Check } from "../github/check-runs.ts";
import { packageCheck, verdictCheck } from "./checks.ts";
import { type CommitStatus, cacheKeyOf, isSettled, statusOf, subjectOf } from "./commit-status.ts";
import type { RoundContext } from "./dependencies.ts";
import { exclusionByLog, exclusionOf } from "./exclusions.ts";
import type { History } from "./reader.ts";
import { tryStep } from "./round.ts";

function digestOf(value: unknown): string {
  return sha256(JSON.stringify(value));
}

async function checkOf(context: RoundContext, status: CommitStatus): Promise<Check> {
  const source = status.shown.logged.bound?.source;
  if (source?.kind !== "release") return verdictCheck(status, context.links);
  return packageCheck(status, source, await context.repository.taggedCommit(source.version), context.links);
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
  if (postedDigest === digestOf(cacheKey) || !context.mayPost("result")) return;
  const status = await statusOf(commit, history, context.rejudger);
  // A check stays as it is when the evidence of its verdict has been pruned.
  if (!status || status.shown.failedBeforePruning) {
    context.memory.commits[commit] = digestOf(cacheKey);
    return;
  }
  const check = await checkOf(context, status);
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
  const { verdict, failedBeforePruning } = await context.rejudger.rejudge(run);
  if (failedBeforePruning) throw refusal("the retention has removed its evidence");
  const excluded = exclusionOf(run, verdict, history.current);
  if (excluded) throw refusal(excluded);

  const subject = subjectOf(run.bound?.source);
  if (!subject) throw refusal("it names no commit");
  if (sourceOf(run)?.merge) throw new Blocked("unpublishable", `The run ${id} is of a merge, which only --gate posts.`);
  await postCommit(context, history, subject);
}

/** A merge that the controller made is left out, since GitHub does not have that commit. */
function publishableCommits({ finished, current }: History): Set<string> {
  const runs = finished.filter((run) => exclusionByLog(run, current) === undefined);
  const onGitHub = runs.filter((run) => !sourceOf(run)?.merge);
  return new Set(onGitHub.flatMap(({ bound }) => subjectOf(bound?.source) ?? []));
}

export async function postAllCommits(context: RoundContext, history: History): Promise<void> {
  const { memory, round } = context;
  const commits = publishableCommits(history);
  memory.commits = Object.fromEntries(Object.entries(memory.commits).filter(([commit]) => commits.has(commit)));
  for (const commit of commits) {
    await tryStep(round, () => postCommit(context, history, commit, memory.commits[commit]));
  }
}
