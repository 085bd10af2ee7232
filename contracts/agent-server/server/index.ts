import type { Scenario } from "../../kit/index.ts";

export const serverScenarios: readonly Scenario[] = [];
