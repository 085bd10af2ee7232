import type { Scenario } from "../../kit/index.ts";

export const fileScenarios: readonly Scenario[] = [];
