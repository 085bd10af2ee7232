import type { Launch, RuleSpec, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import { findingOf } from "./finding.ts";
import { Observed } from "./observed.ts";
import type { Program } from "./program.ts";
import type { Scenario } from "./scenario.ts";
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

function named<T>(items: ReadonlyMap<string, T>, id: string): T {
  const item = items.get(id);
  if (item === undefined) throw new Error(`the bundle has no code for ${id}`);
  return item;
}

/** A contract's entry file exports this as its default. */
export function contract({ name, version, launch, scenarios }: Contract): Program {
  const drives = new Map(scenarios.map((scenario) => [scenario.id, scenario]));
  const checks = new Map(scenarios.flatMap(({ id, rules }) => rules.map((rule) => [`${id}/${rule.name}`, rule])));
  return {
    manifest: { name, version, launch, scenarios: scenarios.map(specOf) },
    play(id, host) {
      const scenario = named(drives, id);
      const timeline = new Timeline(id, host);
      timeline
        .first(0, (entry) => entry.kind === "begin" || undefined)
        .then(() => scenario.drive(new Stage(timeline)))
        .then(
          () => timeline.complete(),
          (error: unknown) => timeline.end(findingOf(error)),
        );
      return timeline;
    },
    check(id, observations) {
      try {
        const finding = named(checks, id).check(new Observed(observations));
        if (!(finding instanceof Promise)) return finding;
        finding.catch(() => {});
        throw new Error("check must not be async");
      } catch (error) {
        return findingOf(error);
      }
    },
  };
}
