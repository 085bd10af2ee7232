/** Scenarios of the features that the reference server lacks. Releases and edits prove their rules. */
import { edit, type Scenario, scenario } from "../kit/index.ts";

type Definition = Parameters<typeof scenario>[0];

/** For a scenario that scripts a model. */
export function realScenario(definition: Definition): Scenario {
  return scenario({ realOnly: true, cost: 0.05, stoppedBy: [edit.status("*", 500, { kind: "reply" })], ...definition });
}

/** For a scenario that needs no model, and so starts no run. */
export function routeScenario({ without = [], ...definition }: Definition): Scenario {
  return realScenario({ runs: 0, ...definition, without: ["no-unasked-call", "usage-equals-witness", ...without] });
}
