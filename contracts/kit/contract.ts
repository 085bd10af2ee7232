import type { Launch } from "../../evidence-schema/launch.ts";
import type { RuleSpec, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Noise } from "../../evidence-schema/noise.ts";
import type { Surface } from "../../evidence-schema/surface.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { findingOf } from "./finding.ts";
import { missingLabelHint } from "./labels.ts";
import { Observed } from "./observed.ts";
import type { Host, Program } from "./program.ts";
import type { Rule, Scenario, WrongCase } from "./scenario.ts";
import { Stage } from "./stage.ts";
import { Timeline } from "./timeline.ts";

export interface Contract {
  /** The version of the kit that the contract is written for. With 2, a name that stands for nothing is refused. */
  readonly kit?: 1 | 2;
  readonly name: string;
  readonly version: string;
  readonly launch: Launch;
  /** The release from which `assay qualify` takes the good records that no reference server can give. */
  readonly goodRelease?: string;
  readonly scenarios: readonly Scenario[];
  /** Common rules, which every scenario gets. A scenario's own rule of the same name takes the place of one. */
  readonly rules?: readonly Rule[];
  /** What the server offers to its clients. `assay rules --coverage` shows which rules judge each part. */
  readonly surface?: Surface;
  /** What differs between runs of one server, as `assay noise` wrote it. `assay diff --behaviour` leaves that out. */
  readonly noise?: Omit<Noise, "format"> & { readonly format: string };
}

function withCommonRules(scenario: Scenario, common: readonly Rule[]): Scenario {
  const { id, rules, without = [] } = scenario;
  const unknown = without.find((name) => !common.some((each) => each.name === name));
  if (unknown !== undefined) throw new Error(`${id} is to go without the rule ${unknown}, which is no common rule`);
  const excluded = [...without, ...rules.map(({ name }) => name)];
  const added = common.filter(({ name }) => !excluded.includes(name)).map((rule): Rule => ({ ...rule, common: true }));
  return { ...scenario, rules: [...rules, ...added] };
}

/** The manifest keeps the faults apart, as the names that they have been since its first version. */
function casesOf(wrongCases: readonly WrongCase[]): Pick<RuleSpec, "wrongCases" | "otherWrongCases"> {
  const faults = wrongCases.filter((each) => typeof each === "string");
  const others = wrongCases
    .filter((each) => typeof each !== "string")
    .map((each) => ("release" in each || "command" in each ? each : { edits: [each].flat() }));
  return { wrongCases: faults, otherWrongCases: others.length > 0 ? others : undefined };
}

function specOf({ drive: _drive, without: _without, stoppedBy, rules, ...fields }: Scenario): ScenarioSpec {
  const { id } = fields;
  const completes: RuleSpec = {
    id: `${id}/completes`,
    promise: "The server gives a well-formed answer in time to every step of the scenario",
    symptom: "The server gave a wrong answer to a step, or none in time, so the scenario could not go on",
    severity: "high",
    status: "required",
    basis: "docs",
    ...casesOf(stoppedBy),
  };
  const own = rules.map((rule): RuleSpec => {
    const { name, promise, symptom, severity, status, basis, wrongCases, goodCase, common, race, judges } = rule;
    return {
      id: `${id}/${name}`,
      promise,
      symptom,
      severity,
      status,
      basis,
      ...casesOf(wrongCases),
      goodCase: goodCase && [goodCase].flat(),
      common,
      race,
      judges: judges && [...judges],
    };
  });
  return { ...fields, rules: [completes, ...own] };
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
export function contract(definition: Contract): Program {
  const { kit, name, version, launch, goodRelease, surface, noise, rules: common = [] } = definition;
  const scenarios = definition.scenarios.map((scenario) => withCommonRules(scenario, common));
  const scenariosById = new Map(scenarios.map((scenario) => [scenario.id, scenario]));
  const rulesById = new Map(scenarios.flatMap(({ id, rules }) => rules.map((rule) => [`${id}/${rule.name}`, rule])));
  return {
    manifest: {
      kit,
      name,
      version,
      launch,
      goodRelease,
      surface,
      noise: noise as Noise,
      scenarios: scenarios.map(specOf),
    },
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
