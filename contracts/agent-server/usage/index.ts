import type { Scenario } from "../../kit/index.ts";

export const usageScenarios: readonly Scenario[] = [];
