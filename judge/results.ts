/** Gathers the findings of all plays into one for each rule. An isolated retry never erases a failure. */
import type { RuleStatus, ScenarioSpec } from "../evidence-schema/manifest.ts";
import { type Entry, isAction } from "../evidence-schema/record.ts";
import type { Finding } from "../evidence-schema/verdict.ts";
import { blame, type Failure, type SetupCause } from "./blame.ts";
import { failureOf, type Incident, isBystander, isIncident, ruleFor, type Stop, unlisted } from "./crashes.ts";
import { CUT_SHORT, completesOf, isFailure, type Outcome } from "./findings.ts";
import type { Begin, Play } from "./plays.ts";

/** What is kept of a play once its entries are let go. */
interface Judged {
  readonly begin: Begin;
  readonly outcomes: ReadonlyMap<string, Outcome>;
  readonly setupCauses: readonly SetupCause[];
  readonly stop: Stop | undefined;
}

function stopOf({ begin, entries }: Play, failure: Failure): Stop {
  const before = entries.filter(({ ms }) => ms <= failure.shownMs);
  const actions = before.filter(isAction).filter(({ kind }) => kind !== "end");
  const first = actions.find(({ label }) => label === actions.at(-1)?.label);
  const { incarnation } = before.findLast((entry) => entry.kind === "server" || isAction(entry)) ?? begin;
  return { begin, failure, incarnation, lastStep: first && { label: first.label, sinceMs: first.ms } };
}

/** A first play that gave no result leaves the rule to the isolated retry. */
function isUndecided({ finding }: Outcome): boolean {
  return finding.result === "blocked" && (finding.code === "not-observed" || finding.code === "kill-late");
}

export class Results {
  private readonly plays: Judged[] = [];
  private readonly incidents: Incident[] = [];

  constructor(
    private readonly scenarios: readonly ScenarioSpec[],
    private readonly statuses: Readonly<Record<string, RuleStatus>>,
  ) {}

  addEntry(entry: Entry): void {
    if (isIncident(entry)) this.incidents.push(entry);
  }

  addPlay(play: Play, outcomes: ReadonlyMap<string, Outcome>, setupCauses: readonly SetupCause[]): void {
    const completes = outcomes.get(completesOf(play.begin.scenario));
    const stop = isFailure(completes) ? stopOf(play, completes) : undefined;
    this.plays.push({ begin: play.begin, outcomes, setupCauses, stop });
  }

  /** Gives a finding for each rule, by its id. `abort` is what ended the run early. */
  findings(abort: SetupCause | undefined): Map<string, Finding> {
    const ofRun = abort ? [abort] : [];
    const findings = new Map<string, Finding>();
    for (const { id: scenario, rules } of this.scenarios)
      for (const { id } of rules) findings.set(id, this.findingOf(scenario, id, ofRun));

    const begins = this.plays.map(({ begin }) => begin).sort((a, b) => a.seq - b.seq);
    for (const incident of unlisted(this.incidents, this.stops())) {
      const rule = ruleFor(incident, begins, this.scenarios, this.statuses);
      if (rule && findings.get(rule)?.result !== "fail") findings.set(rule, blame(failureOf(incident), ofRun));
    }
    return findings;
  }

  /** The findings of one scenario's rules, by the plays that have been added so far. */
  findingsSoFar(scenario: string): Map<string, Finding> {
    const rules = this.scenarios.find(({ id }) => id === scenario)?.rules ?? [];
    return new Map(rules.map(({ id }) => [id, this.findingOf(scenario, id, [])]));
  }

  private stops(): Stop[] {
    return this.plays.flatMap(({ stop }) => stop ?? []);
  }

  private findingOf(scenario: string, rule: string, ofRun: readonly SetupCause[]): Finding {
    const decide = ({ outcomes, setupCauses }: Judged): Finding => {
      const outcome = outcomes.get(rule) as Outcome;
      return isFailure(outcome) ? blame(outcome, [...ofRun, ...setupCauses]) : outcome.finding;
    };
    const plays = this.plays.filter(({ begin }) => begin.scenario === scenario);
    const [first, second] = plays;
    if (!first) return CUT_SHORT;
    if (!second) return decide(first);
    if (rule === completesOf(scenario) && this.wasBystander(first)) return decide(second);
    const failure = plays.map(decide).find(({ result }) => result === "fail");
    if (failure) return failure;
    // A failure that the set-up can explain is blocked, and the other play does not make a pass of it.
    const explained = plays.find(({ outcomes }) => isFailure(outcomes.get(rule)));
    if (explained) return decide(explained);
    return decide(isUndecided(first.outcomes.get(rule) as Outcome) ? second : first);
  }

  private wasBystander({ stop }: Judged): boolean {
    const counts = (scenario: string): boolean => this.statuses[completesOf(scenario)] === "required";
    return stop !== undefined && isBystander(stop, this.stops(), this.incidents, counts);
  }
}
