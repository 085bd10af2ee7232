import type { Scenario } from "../../kit/index.ts";

export const agentScenarios: readonly Scenario[] = [];
