/** Posts the daily check, and queues the notice of a day that needs one. */
import type { Cause } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Commits } from "../github/repository.ts";
import type { Calendar } from "../service/api/calendar.ts";
import { isDaily } from "../service/api/formats.ts";
import { dailyCheck } from "./checks.ts";
import { type Day, judgeDay, missedDay, runsOfDay } from "./days.ts";
import type { RoundContext } from "./dependencies.ts";
import { REMEMBERED } from "./memory.ts";
import { dayNotice } from "./notices.ts";
import { queueNotice } from "./outbox.ts";
import type { Snapshot } from "./reader.ts";
import { tryStep } from "./round.ts";

/** The list of commits is only a help, so a failure to get it holds no notice back. */
async function commitsSinceLastPass(context: RoundContext, commit: string | undefined): Promise<Commits | undefined> {
  const { lastPass } = context.memory;
  if (!lastPass || !commit) return undefined;
  return context.repository.between(lastPass, commit).catch(() => undefined);
}

function hasChangedRule({ sinceEarlier }: Day): boolean {
  const { regressions = [], mended = [] } = sinceEarlier?.comparison ?? {};
  return regressions.length > 0 || mended.length > 0;
}

/** A day is news if it does not pass, if it is the first to pass after such a day, or if a rule has broken or mended. */
async function queueDayNotice(context: RoundContext, day: Day, commit: string | undefined): Promise<void> {
  const { memory, approval, links } = context;
  const passed = day.result === "pass";
  if (!passed || memory.ailing || hasChangedRule(day)) {
    const since = await commitsSinceLastPass(context, commit);
    const report = day.run ? (links.reportUrl(day.run, day.seal) ?? links.url) : undefined;
    const text = dayNotice(approval.current.predicate.repository ?? "", day, commit, since, report, memory.ailing);
    // A blocked day is told once, even if the branch's head moves.
    queueNotice(memory, `${day.day} ${day.result} ${day.result === "blocked" ? "" : commit}`, text);
  }
  memory.ailing = !passed;
  if (passed && commit) memory.lastPass = commit;
}

/** Why the service refused the day's job, if it did. */
function refusalsOn(day: string, snapshot: Snapshot | undefined, calendar: Calendar): Cause[] {
  const dailyJobs = snapshot?.controller.jobs.filter(isDaily);
  const job = dailyJobs?.findLast(({ queuedAt }) => calendar.dayOf(Date.parse(queuedAt)) === day);
  return job?.blockers ?? [];
}

/** A day is worked out again only when it gets another run, so a later approval or outage cannot undo its result. */
async function postDay(
  context: RoundContext,
  snapshot: Snapshot | undefined,
  readFailures: readonly Cause[],
  { name, isOverdue }: { name: string; isOverdue: boolean },
): Promise<void> {
  const { memory, repository, branch, links, calendar, round } = context;
  const runs = snapshot ? runsOfDay(name, snapshot, calendar) : [];
  const digest = sha256(runs.map(({ run }) => run).join());
  const postedDigest = memory.days[name];
  const hasNewRun = runs.length > 0 && postedDigest !== digest;
  const isNewlyMissed = runs.length === 0 && isOverdue && postedDigest === undefined;
  if (!hasNewRun && !isNewlyMissed) return;
  if (!context.mayPost("result")) return;

  const judged = snapshot ? await judgeDay(name, snapshot, context) : undefined;
  const day = judged ?? missedDay(name, calendar, [...readFailures, ...refusalsOn(name, snapshot, calendar)]);
  // The webhook is told even when GitHub does not answer.
  const commit = day.commit ?? (await tryStep(round, () => repository.head(branch)));
  await queueDayNotice(context, day, commit);
  if (!commit) return;
  await context.post(dailyCheck(day, commit, links));
  memory.days = Object.fromEntries([...Object.entries(memory.days).slice(-REMEMBERED), [name, digest]]);
}

/** `readFailures` say why there is no snapshot, if there is none. */
export async function postDays(
  context: RoundContext,
  snapshot: Snapshot | undefined,
  readFailures: readonly Cause[],
  now: number,
): Promise<void> {
  const { calendar } = context;
  const nameOfDay = (start: number): string => calendar.nameOfDay(start);
  const lastOverdue = calendar.dayStartAt(now - context.graceSeconds * 1000);
  // A publisher that is started only by the daily run would never see a day with no run, if it did not look back a day.
  const overdue = [calendar.previousDayStart(lastOverdue), lastOverdue];
  const expected = overdue.filter((start) => start >= context.memory.since).map(nameOfDay);
  for (const name of new Set([...overdue.map(nameOfDay), calendar.dayOf(now)])) {
    const isOverdue = expected.includes(name);
    await tryStep(context.round, () => postDay(context, snapshot, readFailures, { name, isOverdue }));
  }
}
