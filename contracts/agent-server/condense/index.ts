import type { Scenario } from "../../kit/index.ts";

export const condenseScenarios: readonly Scenario[] = [];
