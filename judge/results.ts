/** Gathers the findings of all takes into one for each rule. A second take never erases a failure. */
import type { RuleStatus, ScenarioSpec } from "../evidence-schema/manifest.ts";
import { type Entry, isAction } from "../evidence-schema/record.ts";
import type { Finding } from "../evidence-schema/verdict.ts";
import { blame, type Failure, type Fault } from "./blame.ts";
import { failureOf, isBystander, isMisdeed, type Misdeed, ruleFor, type Stop, unlisted } from "./crashes.ts";
import { CUT_SHORT, completesOf, isFailure, type Outcome } from "./findings.ts";
import type { Begin, Take } from "./plays.ts";

/** What is kept of a take once its entries are let go. */
interface Judged {
  readonly begin: Begin;
  readonly outcomes: ReadonlyMap<string, Outcome>;
  readonly faults: readonly Fault[];
  readonly stop: Stop | undefined;
}

function stopOf({ begin, entries }: Take, failure: Failure): Stop {
  const before = entries.filter(({ ms }) => ms <= failure.shownMs);
  const actions = before.filter(isAction).filter(({ kind }) => kind !== "end");
  const first = actions.find(({ label }) => label === actions.at(-1)?.label);
  const { incarnation } = before.findLast((entry) => entry.kind === "server" || isAction(entry)) ?? begin;
  return { begin, failure, incarnation, lastStep: first && { label: first.label, sinceMs: first.ms } };
}

/** A first take that gave no result leaves the rule to the second. One whose failure was excused does not. */
function isUndecided({ finding }: Outcome): boolean {
  return finding.result === "blocked" && (finding.code === "not-observed" || finding.code === "kill-late");
}

export class Results {
  private readonly takes: Judged[] = [];
  private readonly misdeeds: Misdeed[] = [];

  constructor(
    private readonly scenarios: readonly ScenarioSpec[],
    private readonly roster: Readonly<Record<string, RuleStatus>>,
  ) {}

  addEntry(entry: Entry): void {
    if (isMisdeed(entry)) this.misdeeds.push(entry);
  }

  addTake(take: Take, outcomes: ReadonlyMap<string, Outcome>, faults: readonly Fault[]): void {
    const completes = outcomes.get(completesOf(take.begin.scenario));
    const stop = isFailure(completes) ? stopOf(take, completes) : undefined;
    this.takes.push({ begin: take.begin, outcomes, faults, stop });
  }

  /** By rule. `abort` is what ended the run early. */
  findings(abort: Fault | undefined): Map<string, Finding> {
    const ofRun = abort ? [abort] : [];
    const findings = new Map<string, Finding>();
    for (const { id: scenario, rules } of this.scenarios)
      for (const { id } of rules) findings.set(id, this.findingOf(scenario, id, ofRun));

    const begins = this.takes.map(({ begin }) => begin).sort((a, b) => a.seq - b.seq);
    for (const misdeed of unlisted(this.misdeeds, this.stops())) {
      const rule = ruleFor(misdeed, begins, this.scenarios, this.roster);
      if (rule && findings.get(rule)?.result !== "fail") findings.set(rule, blame(failureOf(misdeed), ofRun));
    }
    return findings;
  }

  private stops(): Stop[] {
    return this.takes.flatMap(({ stop }) => stop ?? []);
  }

  private findingOf(scenario: string, rule: string, ofRun: readonly Fault[]): Finding {
    const decide = ({ outcomes, faults }: Judged): Finding => {
      const outcome = outcomes.get(rule) as Outcome;
      return isFailure(outcome) ? blame(outcome, [...ofRun, ...faults]) : outcome.finding;
    };
    const takes = this.takes.filter(({ begin }) => begin.scenario === scenario);
    const [first, second] = takes;
    if (!first) return CUT_SHORT;
    if (!second) return decide(first);
    if (rule === completesOf(scenario) && this.wasBystander(first)) return decide(second);
    const failure = takes.map(decide).find(({ result }) => result === "fail");
    return failure ?? decide(isUndecided(first.outcomes.get(rule) as Outcome) ? second : first);
  }

  private wasBystander({ stop }: Judged): boolean {
    const counts = (scenario: string): boolean => this.roster[completesOf(scenario)] === "required";
    return stop !== undefined && isBystander(stop, this.stops(), this.misdeeds, counts);
  }
}
