import type { Scenario } from "../../kit/index.ts";
import { asShipped } from "./defaults.ts";
import { serverDetails } from "./details.ts";
import { initState } from "./dormant.ts";
import { editorOff } from "./editor.ts";
import { failureIsLogged } from "./logging.ts";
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
