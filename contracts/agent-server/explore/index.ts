/** Makes scenarios of sequences. */
import { contract, HOLDS, type Rule, rule, type Scenario } from "../../kit/index.ts";
import type { Program } from "../../kit/program.ts";
import { chatScenario } from "../chat-scenario.ts";
import { launch } from "../launch.ts";
import { audit } from "./audit.ts";
import { CAUSES, type CauseName } from "./causes.ts";
import { play } from "./play.ts";
import type { Sequence } from "./sequence.ts";

/** Enough to share a restart well, and few enough that a real server still answers in time. */
const SIDE_BY_SIDE = 16;

function ruleFor(cause: CauseName, sequence: Sequence): Rule {
  return rule({
    name: cause,
    promise: CAUSES[cause].promise,
    symptom: CAUSES[cause].symptom,
    severity: CAUSES[cause].severity,
    wrongCases: [],
    check: (record) => audit(record, sequence).failures.get(cause)?.finding ?? HOLDS,
  });
}

export function explored(id: string, sequence: Sequence): Scenario {
  return chatScenario({
    id,
    title: sequence.steps.map((step) => step.do).join(", "),
    scope: "One generated sequence of steps. After each step, the server is compared with a model of a conversation.",
    restarts: sequence.steps.some((step) => step.do === "restart"),
    cost: 0.03 * sequence.steps.length,
    drive: (stage) => play(stage, sequence),
    rules: Object.keys(CAUSES).map((cause) => ruleFor(cause as CauseName, sequence)),
  });
}

/** The id of the scenario that `contractOf` makes of the sequence at this index. */
export function scenarioId(index: number): string {
  return `EXPLORE-${index + 1}`;
}

export function contractOf(sequences: readonly Sequence[]): Program {
  const scenarios = sequences.map((sequence, index) => explored(scenarioId(index), sequence));
  // Scenarios that restart come last, so that they wait least and share their restarts.
  scenarios.sort((a, b) => Number(a.restarts) - Number(b.restarts));
  return contract({
    name: "openhands-agent-server",
    version: "exploration",
    launch: { ...launch, maxRuns: SIDE_BY_SIDE },
    scenarios,
  });
}
