import type { Scenario } from "../../kit/index.ts";
import { acpFailures } from "./acp-failures.ts";
import { acpMcp } from "./acp-mcp.ts";
import { acpModels } from "./acp-models.ts";
import { acpStops } from "./acp-stops.ts";
import { acpTurns } from "./acp-turns.ts";
import { childConsent, childSecrets } from "./child-safety.ts";
import { children } from "./children.ts";
import { definitions } from "./definitions.ts";
import { goalRounds, goalVerdicts } from "./goal.ts";
import { goalSafety, goalStops } from "./goal-stops.ts";
import { childTool, links } from "./links.ts";
import { listing } from "./listing.ts";
import { agentsRestart } from "./restart.ts";
import { taskFailure, taskResult } from "./task.ts";

export const agentScenarios: readonly Scenario[] = [
  listing,
  taskResult,
  taskFailure,
  definitions,
  children,
  childConsent,
  childSecrets,
  links,
  childTool,
  goalRounds,
  goalVerdicts,
  goalStops,
  goalSafety,
  acpModels,
  acpTurns,
  acpStops,
  acpFailures,
  acpMcp,
  agentsRestart,
];
