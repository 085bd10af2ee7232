import type { Scenario } from "../../kit/index.ts";
import { sharedStore } from "../store/shared.ts";
import { outbound } from "./outbound.ts";

export const webhookScenarios: readonly Scenario[] = [outbound, sharedStore];
