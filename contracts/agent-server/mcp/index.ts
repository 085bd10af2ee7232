import type { Scenario } from "../../kit/index.ts";

export const mcpScenarios: readonly Scenario[] = [];
