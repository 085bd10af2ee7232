import type { Scenario } from "../../kit/index.ts";

export const boundaryScenarios: readonly Scenario[] = [];
