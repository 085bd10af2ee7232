import type { Launch } from "../../evidence-schema/launch.ts";
import type { RuleSpec, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { findingOf } from "./finding.ts";
import { missingLabelHint } from "./labels.ts";
import { Observed } from "./observed.ts";
import type { Host, Program } from "./program.ts";
import type { Rule, Scenario } from "./scenario.ts";
import { Stage } from "./stage.ts";
import { Timeline } from "./timeline.ts";

export interface Contract {
  readonly name: string;
  readonly version: string;
  readonly launch: Launch;
  readonly scenarios: readonly Scenario[];
}

function specOf(scenario: Scenario): ScenarioSpec {
  const { id, title, scope, runs, alone, profile, client, sandbox, needs, cost, restarts, stoppedBy, rules } = scenario;
  const completes: RuleSpec = {
    id: `${id}/completes`,
    promise: "The server gives a well-formed answer in time to every step of the scenario",
    status: "required",
    basis: "docs",
    wrongCases: [...stoppedBy],
  };
  const own = rules.map(({ name, promise, status, basis, wrongCases }): RuleSpec => {
    return { id: `${id}/${name}`, promise, status, basis, wrongCases: [...wrongCases] };
  });
  return { id, title, scope, runs, alone, profile, client, sandbox, needs, cost, restarts, rules: [completes, ...own] };
}

function lookUp<T>(items: ReadonlyMap<string, T>, id: string): T {
  const item = items.get(id);
  if (item === undefined) throw new Error(`the bundle has no code for ${id}`);
  return item;
}

function play(scenario: Scenario, host: Host): Timeline {
  const timeline = new Timeline(scenario.id, host);
  timeline
    .first(0, (entry) => (entry.kind === "begin" ? entry : undefined))
    .then(() => scenario.drive(new Stage(timeline)))
    .then(
      () => timeline.complete(),
      (error: unknown) => timeline.end(findingOf(error)),
    );
  return timeline;
}

function evaluate(rule: Rule, record: Observed): Finding {
  const finding = rule.check(record);
  if (!(finding instanceof Promise)) return finding;
  // Nobody will wait for this promise, and an unhandled rejection would end the judge's process.
  finding.catch(() => {});
  throw new Error("check must not be async");
}

/** A mistyped label looks like a missing observation. The result stays the same, since a server can cause either. */
function withLabelHint(finding: Finding, record: Observed): Finding {
  // A rule that was not type-checked may give anything, or nothing. The judge reports that.
  if (finding?.result !== "blocked" || finding.code !== "not-observed") return finding;
  const hint = missingLabelHint(record.askedLabels, record.entries);
  return hint ? { ...finding, reason: `${finding.reason} ${hint}` } : finding;
}

/** A contract's entry file exports the result as its default. */
export function contract({ name, version, launch, scenarios }: Contract): Program {
  const scenariosById = new Map(scenarios.map((scenario) => [scenario.id, scenario]));
  const rulesById = new Map(scenarios.flatMap(({ id, rules }) => rules.map((rule) => [`${id}/${rule.name}`, rule])));
  return {
    manifest: { name, version, launch, scenarios: scenarios.map(specOf) },
    play: (id, host) => play(lookUp(scenariosById, id), host),
    check(id, observations) {
      const record = new Observed(observations);
      try {
        return withLabelHint(evaluate(lookUp(rulesById, id), record), record);
      } catch (error) {
        return withLabelHint(findingOf(error), record);
      }
    },
  };
}
