import type { Scenario } from "../../kit/index.ts";
import { plainCreation } from "./plain.ts";

export const createScenarios: readonly Scenario[] = [plainCreation];
