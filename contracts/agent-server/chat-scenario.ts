import { type Scenario, scenario } from "../kit/index.ts";

/** Nearly every scenario begins by creating a conversation, so one fault stops them all. */
export function chatScenario(definition: Omit<Parameters<typeof scenario>[0], "stoppedBy">): Scenario {
  return scenario({ stoppedBy: ["create-fails"], ...definition });
}
