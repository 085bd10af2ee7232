import type { Scenario } from "../../kit/index.ts";

export const pathsScenarios: readonly Scenario[] = [];
