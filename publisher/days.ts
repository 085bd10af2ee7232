/** What became of a day's run. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import { dayOf } from "../service/api/calendar.ts";
import { type Facts, type Standing, sourceOf, standingOf } from "./commit-status.ts";
import { type Examined, exclusion, loggedExclusion, type Rejudger } from "./rejudge.ts";

export interface Day {
  readonly day: string;
  readonly result: Standing["result"];
  readonly causes: readonly Cause[];
  /** Absent when no commit was built. The day then belongs to the branch's head. */
  readonly commit?: string | undefined;
  readonly run?: string | undefined;
  readonly seal?: string | undefined;
  readonly failed: readonly string[];
}

/** An entry that the approved controller did not sign cannot make a day arrive. */
export function runsOfDay(day: string, { runs, current }: Facts): LoggedRun[] {
  const { controller } = current.predicate.keys;
  return runs.filter(({ began, at, key }) => began.daily && key === controller && dayOf(Date.parse(at)) === day);
}

export function missedDay(day: string, known: readonly Cause[]): Day {
  const missed = { code: "run-missed", reason: `The 09:00 run of ${day} has not arrived.` } as const;
  return { day, result: "blocked", causes: [missed, ...known], failed: [] };
}

export async function arrivedDay(day: string, facts: Facts, examiner: Rejudger): Promise<Day> {
  const all: Examined[] = [];
  for (const run of runsOfDay(day, facts)) all.push(await examiner.examine(run));
  const { logged, verdict, approval } =
    all.findLast((each) => each.verdict.result !== "blocked") ?? (all.at(-1) as Examined);
  const about = { day, run: logged.run, seal: verdict.seal, commit: sourceOf(logged)?.commit };
  if (verdict.result === "blocked") return { ...about, result: "blocked", causes: verdict.blockers, failed: [] };

  // A pull request with a successor may have merged while the day's run was under way.
  const { pull, previous } = facts.current.predicate;
  const current = pull && approval && approval.digest === previous ? approval : facts.current;
  const excluded = loggedExclusion(logged, current) ?? exclusion(verdict, current);
  const standing =
    about.commit && !excluded ? await standingOf(about.commit, { ...facts, current }, examiner) : undefined;
  if (standing) return { ...about, result: standing.result, causes: standing.causes, failed: standing.shown.failed };
  const reason = `The run ${logged.run} is not published: ${excluded}.`;
  return { ...about, result: "blocked", causes: [{ code: "unpublishable", reason }], failed: [] };
}
