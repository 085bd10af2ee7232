import type { Scenario } from "../../kit/index.ts";

export const webhookScenarios: readonly Scenario[] = [];
