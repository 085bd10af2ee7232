/** Whether the daily runs have been steady enough for the gate to become a required check. Each run is judged again. */
import { sourceOf } from "../evidence-schema/attempts.ts";
import { repositoryKey } from "../evidence-schema/repository.ts";
import { statusOf } from "./commit-status.ts";
import { type DayContext, isDailyRunOf } from "./days.ts";
import { exclusionByVerdict } from "./exclusions.ts";
import type { History } from "./reader.ts";
import type { Rejudged, Rejudger } from "./rejudge.ts";

interface DayResult {
  readonly result: "pass" | "fail" | "flaky" | "blocked" | "late" | "missed";
  readonly reason?: string | undefined;
}

export interface PastDay extends DayResult {
  readonly day: string;
}

export interface Readiness {
  readonly ready: boolean;
  /** Oldest first. The days before the first daily run are left out. */
  readonly days: readonly PastDay[];
  /** The proposed rules that passed on every one of the days. */
  readonly promotable: readonly string[];
}

/** Approvals are renewed and keys are rotated, so each run is checked against the approval that it had. */
async function attemptsOn(
  day: string,
  { finished, current }: History,
  { rejudger, calendar }: DayContext,
): Promise<Rejudged[]> {
  const attempts: Rejudged[] = [];
  for (const run of finished.filter((each) => isDailyRunOf(day, each, calendar))) {
    const attempt = await rejudger.rejudge(run);
    const { keys, repository } = (attempt.approval ?? current).predicate;
    const isSameRepository = repositoryKey(repository ?? "") === repositoryKey(current.predicate.repository ?? "");
    if (isSameRepository && run.key === keys.controller) attempts.push(attempt);
  }
  return attempts;
}

/** Whether the attempt was blocked or flaky. Undefined if it was steady. */
async function unsteadiness(attempt: Rejudged, history: History, rejudger: Rejudger): Promise<DayResult | undefined> {
  const { logged, verdict } = attempt;
  const current = attempt.approval ?? history.current;
  const blocked = verdict.blockers[0]?.reason ?? exclusionByVerdict(verdict, current);
  if (blocked) return { result: "blocked", reason: `${logged.run}: ${blocked}` };
  const status = await statusOf(sourceOf(logged)?.commit ?? "", { ...history, current }, rejudger);
  if (!status || status.result === "blocked") return { result: "blocked", reason: status?.causes[0]?.reason };
  // The order does not matter here: a source that fails after it has passed is flaky too.
  const failed = status.attempts.find((each) => each.failed.length > 0 && !each.waiver);
  const passed = status.attempts.find((each) => each.verdict.result === "pass" && each.verdict.omitted.length === 0);
  if (!failed || !passed) return undefined;
  return { result: "flaky", reason: `The same source passed ${passed.logged.run} and failed ${failed.logged.run}.` };
}

/** A retry does not mend a day here, since a pull request would have had to wait for that retry. */
async function resultOfDay(
  attempts: readonly Rejudged[],
  deadline: number,
  history: History,
  rejudger: Rejudger,
): Promise<DayResult> {
  const [first] = attempts;
  if (!first) return { result: "missed" };
  for (const attempt of attempts) {
    const unsteady = await unsteadiness(attempt, history, rejudger);
    if (unsteady) return unsteady;
  }
  if (Date.parse(first.logged.at) > deadline) return { result: "late", reason: `It began at ${first.logged.at}.` };
  return { result: attempts.some(({ verdict }) => verdict.result === "fail") ? "fail" : "pass" };
}

function passedIn({ verdict }: Rejudged, ruleId: string): boolean {
  const rules = verdict.scenarios.flatMap((scenario) => scenario.rules);
  return verdict.result !== "blocked" && rules.some(({ id, result }) => id === ruleId && result === "pass");
}

export interface Period {
  readonly length: number;
  readonly graceSeconds: number;
  readonly now: number;
  /** When the first daily run began. Undefined if there has been none. */
  readonly firstRunAt: number | undefined;
}

/** Looks at the last `length` days whose run is overdue by `now`. */
export async function readiness(history: History, context: DayContext, period: Period): Promise<Readiness> {
  const { rejudger, calendar } = context;
  const { length, graceSeconds, now, firstRunAt } = period;
  const { rules } = history.current.predicate;
  const graceMs = graceSeconds * 1000;
  const firstDay = firstRunAt === undefined ? undefined : calendar.dayOf(firstRunAt);
  const days: PastDay[] = [];
  let promotable = Object.keys(rules).filter((id) => rules[id] === "proposed");
  for (let start = calendar.dayStartAt(now - graceMs); days.length < length; start = calendar.previousDayStart(start)) {
    const day = calendar.nameOfDay(start);
    if (firstDay === undefined || day < firstDay) break;
    const attempts = await attemptsOn(day, history, context);
    days.unshift({ day, ...(await resultOfDay(attempts, start + graceMs, history, rejudger)) });
    promotable = promotable.filter((id) => attempts.length > 0 && attempts.every((each) => passedIn(each, id)));
  }
  if (days.length < length) return { ready: false, days, promotable: [] };
  return { ready: days.every(({ result }) => result === "pass" || result === "fail"), days, promotable };
}
