import type { Scenario } from "../../kit/index.ts";

export const bashScenarios: readonly Scenario[] = [];
