import type { Scenario } from "../../kit/index.ts";
import { outbound } from "./outbound.ts";

export const webhookScenarios: readonly Scenario[] = [outbound];
