/** The last days and each rule's history, as the attempt log has them. */
import { type LoggedRun, sourceOf } from "../../evidence-schema/attempts.ts";
import type { Approval } from "../../evidence-schema/statements.ts";
import type { LogView } from "../../platform/log/view.ts";
import type { Calendar } from "../../service/api/calendar.ts";
import type { Overview } from "../../service/api/overview.ts";

const DAYS_SHOWN = 14;
/** As the publisher's usual `--grace`. */
const GRACE_MS = 3_600_000;

interface LoggedDay {
  readonly start: number;
  /** The day's latest run with a pass or a fail, or else its latest run. */
  readonly run: LoggedRun | undefined;
}

function hasVerdict(run: LoggedRun | undefined): boolean {
  return run?.ended !== undefined && run.ended.result !== "blocked";
}

function loggedDays(log: LogView, calendar: Calendar, now: number): LoggedDay[] {
  const runs = log.select({ daily: { days: DAYS_SHOWN, now } }).filter(({ began }) => began.daily);
  const firstDay = calendar.dayOf(log.firstDailyRunAt ?? now);
  const days: LoggedDay[] = [];
  for (let start = calendar.dayStartAt(now); days.length < DAYS_SHOWN; start = calendar.previousDayStart(start)) {
    const name = calendar.nameOfDay(start);
    if (name < firstDay) break;
    const ofDay = runs.filter(({ at }) => calendar.dayOf(Date.parse(at)) === name);
    days.unshift({ start, run: ofDay.findLast(hasVerdict) ?? ofDay.at(-1) });
  }
  return days;
}

function resultOf({ start, run }: LoggedDay, now: number, hasBegun: boolean): Overview["days"][number]["result"] {
  if (run?.state === "unfinished") return "running";
  if (run) return run.ended?.result ?? "blocked";
  return hasBegun && now > start + GRACE_MS ? "missed" : "due";
}

/** The required rules that failed in a run, or else what blocked it. */
export function reasonsIn({ failed, ended, state }: LoggedRun): string[] {
  if (failed.length > 0) return [...failed];
  return state === "abandoned" ? ["interrupted"] : [...new Set(ended?.blocked)];
}

export function daysAndRules(
  log: LogView,
  approval: Approval | undefined,
  calendar: Calendar,
  now: number,
): Pick<Overview, "days" | "rules"> {
  const logged = loggedDays(log, calendar, now);
  const hasBegun = log.firstDailyRunAt !== undefined;
  const days = logged.map((day) => ({
    day: calendar.nameOfDay(day.start),
    result: resultOf(day, now, hasBegun),
    run: day.run?.run,
    commit: day.run && sourceOf(day.run)?.commit,
    why: day.run ? reasonsIn(day.run) : [],
  }));
  const failures = logged.map(({ run }) => new Set([...(run?.failed ?? []), ...(run?.ended?.failedProposed ?? [])]));
  const rules = Object.entries(approval?.rules ?? {}).map(([id, status]) => {
    const history = logged.map(({ run }, index) => {
      if (failures[index]?.has(id)) return "fail";
      const isListed = status === "required" || run?.ended?.failedProposed !== undefined;
      return hasVerdict(run) && isListed ? "no-failure" : "unknown";
    });
    return { id, status, days: history };
  });
  return { days, rules };
}
