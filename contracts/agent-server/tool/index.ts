import type { Scenario } from "../../kit/index.ts";

export const toolScenarios: readonly Scenario[] = [];
