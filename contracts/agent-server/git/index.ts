import type { Scenario } from "../../kit/index.ts";

export const gitScenarios: readonly Scenario[] = [];
