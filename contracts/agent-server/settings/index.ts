import type { Scenario } from "../../kit/index.ts";

export const settingsScenarios: readonly Scenario[] = [];
