import type { Scenario } from "../../kit/index.ts";

export const openaiScenarios: readonly Scenario[] = [];
