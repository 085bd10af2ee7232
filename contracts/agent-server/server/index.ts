import type { Scenario } from "../../kit/index.ts";
import { asShipped, failureIsLogged } from "./defaults.ts";
import { editorOff, serverDetails } from "./details.ts";
import { initState } from "./dormant.ts";
import { origins } from "./origins.ts";
import { refusals } from "./refusals.ts";

export const serverScenarios: readonly Scenario[] = [
  serverDetails,
  editorOff,
  refusals,
  origins,
  asShipped,
  failureIsLogged,
  initState,
];
