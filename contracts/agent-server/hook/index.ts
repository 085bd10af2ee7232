import type { Scenario } from "../../kit/index.ts";

export const hookScenarios: readonly Scenario[] = [];
