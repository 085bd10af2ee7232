/** Whether the daily runs have been steady enough for the gate to become required. Each is judged afresh. */

import { repositoryKey } from "../evidence-schema/repository.ts";
import { dayOf, nameOfDay, slotAt } from "../service/api/calendar.ts";
import { type Facts, sourceOf, standingOf } from "./commit-status.ts";
import { GATE_CHECK } from "./gate-check.ts";
import { type Examined, exclusion, type Rejudger } from "./rejudge.ts";

export interface PastDay {
  readonly day: string;
  readonly result: "pass" | "fail" | "flaky" | "blocked" | "late" | "missed";
  readonly reason?: string | undefined;
}

export interface Readiness {
  readonly ready: boolean;
  /** Oldest first. */
  readonly days: readonly PastDay[];
  /** The proposed rules that passed on every one of those days. */
  readonly promotable: readonly string[];
}

/** Approvals are renewed and keys rotated, so each run is held against the approval that it had. */
async function attemptsOn(day: string, { runs, current }: Facts, examiner: Rejudger): Promise<Examined[]> {
  const own: Examined[] = [];
  for (const run of runs.filter(({ began, at }) => began.daily && dayOf(Date.parse(at)) === day)) {
    const examined = await examiner.examine(run);
    const { keys, repository } = (examined.approval ?? current).predicate;
    const here = repositoryKey(repository ?? "") === repositoryKey(current.predicate.repository ?? "");
    if (here && run.key === keys.controller) own.push(examined);
  }
  return own;
}

async function flaw(examined: Examined, facts: Facts, examiner: Rejudger): Promise<Omit<PastDay, "day"> | undefined> {
  const { logged, verdict, approval: current = facts.current } = examined;
  const blocked = verdict.blockers[0]?.reason ?? exclusion(verdict, current);
  if (blocked) return { result: "blocked", reason: `${logged.run}: ${blocked}` };
  const standing = await standingOf(sourceOf(logged)?.commit ?? "", { ...facts, current }, examiner);
  if (!standing || standing.result === "blocked") return { result: "blocked", reason: standing?.causes[0]?.reason };
  // In either order: a source that fails after it has passed is no steadier.
  const failed = standing.attempts.find((each) => each.failed.length > 0 && !each.waiver);
  const passed = standing.attempts.find((each) => each.verdict.result === "pass" && each.verdict.omitted.length === 0);
  if (!failed || !passed) return undefined;
  return { result: "flaky", reason: `The same source passed ${passed.logged.run} and failed ${failed.logged.run}.` };
}

/** A retry does not mend a day here, since a pull request would have had to wait for it. */
async function pastDay(
  deadline: number,
  attempts: Examined[],
  facts: Facts,
  examiner: Rejudger,
): Promise<Omit<PastDay, "day">> {
  const [first] = attempts;
  if (!first) return { result: "missed" };
  for (const attempt of attempts) {
    const found = await flaw(attempt, facts, examiner);
    if (found) return found;
  }
  if (Date.parse(first.logged.at) > deadline) return { result: "late", reason: `It began at ${first.logged.at}.` };
  return { result: attempts.some(({ verdict }) => verdict.result === "fail") ? "fail" : "pass" };
}

function passedIn({ verdict }: Examined, id: string): boolean {
  const rules = verdict.scenarios.flatMap((scenario) => scenario.rules);
  return verdict.result !== "blocked" && rules.some((rule) => rule.id === id && rule.result === "pass");
}

export async function readiness(
  facts: Facts,
  examiner: Rejudger,
  { length, graceSeconds, now }: { length: number; graceSeconds: number; now: number },
): Promise<Readiness> {
  const { rules } = facts.current.predicate;
  const days: PastDay[] = [];
  let promotable = Object.keys(rules).filter((id) => rules[id] === "proposed");
  for (let slot = slotAt(now - graceSeconds * 1000); days.length < length; slot = slotAt(slot - 1)) {
    const attempts = await attemptsOn(nameOfDay(slot), facts, examiner);
    days.unshift({ day: nameOfDay(slot), ...(await pastDay(slot + graceSeconds * 1000, attempts, facts, examiner)) });
    promotable = promotable.filter((id) => attempts.length > 0 && attempts.every((each) => passedIn(each, id)));
  }
  return { ready: days.every(({ result }) => result === "pass" || result === "fail"), days, promotable };
}

/** The body of a ruleset. It is strict because the publisher polls, and so withdraws a result only after a while. */
export function branchRule(branch: string, app: number): object {
  const checks = [{ context: GATE_CHECK.name, integration_id: app }];
  const parameters = { required_status_checks: checks, strict_required_status_checks_policy: true };
  return {
    name: GATE_CHECK.name,
    target: "branch",
    enforcement: "active",
    conditions: { ref_name: { include: [`refs/heads/${branch}`], exclude: [] } },
    rules: [{ type: "required_status_checks", parameters }],
  };
}
