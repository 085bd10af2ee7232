import type { Scenario } from "../../kit/index.ts";

export const extensionScenarios: readonly Scenario[] = [];
