import type { Scenario } from "../../kit/index.ts";
import { usageByApi } from "./apis.ts";
import { budget } from "./budget.ts";
import { usageLasts } from "./lasting.ts";
import { usageAfterSwitch } from "./switches.ts";

export const usageScenarios: readonly Scenario[] = [usageByApi, usageAfterSwitch, budget, usageLasts];
