import type { Scenario } from "../../kit/index.ts";
import { condenseByItself } from "./automatic.ts";
import { condenseHarmsNothing } from "./harmless.ts";
import { condenseOnRequest } from "./request.ts";

export const condenseScenarios: readonly Scenario[] = [condenseByItself, condenseHarmsNothing, condenseOnRequest];
