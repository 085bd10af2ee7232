import type { Scenario } from "../../kit/index.ts";
import { mcpFaults } from "./faults.ts";
import { mcpOAuth } from "./oauth.ts";
import { mcpProbe } from "./probe.ts";
import { mcpTokens } from "./tokens.ts";
import { mcpTools } from "./tools.ts";

export const mcpScenarios: readonly Scenario[] = [mcpProbe, mcpTools, mcpFaults, mcpOAuth, mcpTokens];
