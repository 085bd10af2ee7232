/** The result of one day of the daily check. */
import { type LoggedRun, sourceOf } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import { approvalForDailyRun } from "../evidence-schema/in-force.ts";
import type { Calendar } from "../service/api/calendar.ts";
import { type CommitStatus, statusOf } from "./commit-status.ts";
import { type Comparison, compareWithBase } from "./comparison.ts";
import { exclusionOf } from "./exclusions.ts";
import type { History } from "./reader.ts";
import type { Rejudged, Rejudger } from "./rejudge.ts";

export interface Day {
  readonly day: string;
  readonly result: CommitStatus["result"];
  readonly causes: readonly Cause[];
  /** Absent when no commit was built. The day's check then goes on the branch's head. */
  readonly commit?: string | undefined;
  readonly run?: string | undefined;
  readonly seal?: string | undefined;
  readonly failed: readonly string[];
  /** What has changed since the last earlier day that had a verdict. */
  readonly sinceEarlier?: { readonly day: string; readonly comparison: Comparison } | undefined;
}

export interface DayContext {
  readonly rejudger: Rejudger;
  readonly calendar: Calendar;
}

export function isDailyRunOf(day: string, { began, at }: LoggedRun, calendar: Calendar): boolean {
  return began.daily === true && calendar.dayOf(Date.parse(at)) === day;
}

/** Anyone can add to a log, so only a run that the approved controller logged counts as the day's run. */
export function runsOfDay(day: string, { finished, current }: History, calendar: Calendar): LoggedRun[] {
  return finished.filter((run) => isDailyRunOf(day, run, calendar) && run.key === current.predicate.keys.controller);
}

/** `knownCauses` may explain why the run is missing. */
export function missedDay(day: string, { schedule }: Calendar, knownCauses: readonly Cause[]): Day {
  const missed: Cause = { code: "run-missed", reason: `The ${schedule.time} run of ${day} has not arrived.` };
  return { day, result: "blocked", causes: [missed, ...knownCauses], failed: [] };
}

/** The day's latest run with a pass or a fail, or else its latest run. */
async function decidingRun(runs: readonly LoggedRun[], rejudger: Rejudger): Promise<Rejudged | undefined> {
  const all: Rejudged[] = [];
  for (const run of runs) all.push(await rejudger.rejudge(run));
  return all.findLast(({ verdict }) => verdict.result !== "blocked") ?? all.at(-1);
}

async function sinceEarlierDay(
  day: string,
  today: CommitStatus,
  { finished, current }: History,
  { rejudger, calendar }: DayContext,
): Promise<Day["sinceEarlier"]> {
  const hasVerdict = ({ ended }: LoggedRun): boolean => ended !== undefined && ended.result !== "blocked";
  const isEarlierDaily = ({ began, at, key }: LoggedRun): boolean =>
    began.daily === true && calendar.dayOf(Date.parse(at)) < day && key === current.predicate.keys.controller;
  const logged = finished.filter(isEarlierDaily).findLast(hasVerdict);
  const shown = logged && (await rejudger.rejudge(logged));
  if (!shown?.isWhole || shown.verdict.result === "blocked") return undefined;
  const comparison = await compareWithBase(today, { shown, attempts: [] }, rejudger);
  return { day: calendar.dayOf(Date.parse(shown.logged.at)), comparison };
}

/** Undefined if the day has no run. */
export async function judgeDay(day: string, history: History, context: DayContext): Promise<Day | undefined> {
  const { rejudger, calendar } = context;
  const deciding = await decidingRun(runsOfDay(day, history, calendar), rejudger);
  if (!deciding) return undefined;
  const { logged, verdict, approval } = deciding;
  const commit = sourceOf(logged)?.commit;
  const about = { day, run: logged.run, seal: verdict.seal, commit };
  if (verdict.result === "blocked") return { ...about, result: "blocked", causes: verdict.blockers, failed: [] };

  const current = approvalForDailyRun(history.current, approval);
  const excluded = exclusionOf(logged, verdict, current);
  const status = commit && !excluded ? await statusOf(commit, { ...history, current }, rejudger) : undefined;
  if (status) {
    const sinceEarlier = await sinceEarlierDay(day, status, history, context);
    return { ...about, result: status.result, causes: status.causes, failed: status.shown.failed, sinceEarlier };
  }
  const reason = `The run ${logged.run} is not published: ${excluded ?? "its evidence is not of the logged commit"}.`;
  return { ...about, result: "blocked", causes: [{ code: "unpublishable", reason }], failed: [] };
}
