import type { Scenario } from "../../kit/index.ts";

export const pluginScenarios: readonly Scenario[] = [];
