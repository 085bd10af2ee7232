import type { Scenario } from "../../kit/index.ts";

export const lifecycleScenarios: readonly Scenario[] = [];
