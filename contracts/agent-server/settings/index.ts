import type { Scenario } from "../../kit/index.ts";
import { activation } from "./activation.ts";
import { agentProfiles } from "./agent-profiles.ts";
import { credentialBindings } from "./bindings.ts";
import { catalogues } from "./catalogues.ts";
import { connections } from "./connections.ts";
import { damagedProfiles } from "./damaged-profiles.ts";
import { damagedStores } from "./damaged-stores.ts";
import { defaultProfile } from "./default-profile.ts";
import { storedFiles } from "./files.ts";
import { foreignKey } from "./foreign-key.ts";
import { storedKeys } from "./keys.ts";
import { launchFromProfile } from "./launch-profile.ts";
import { launchFromSettings } from "./launch-settings.ts";
import { llmProfiles } from "./llm-profiles.ts";
import { mcpServers } from "./mcp-servers.ts";
import { metaProfiles } from "./meta-profiles.ts";
import { oddInput } from "./odd-input.ts";
import { patchSettings } from "./patch.ts";
import { previews } from "./preview.ts";
import { secretStore } from "./secrets.ts";
import { switchProfile } from "./switch.ts";
import { validation } from "./validation.ts";
import { savedWorkspaces } from "./workspaces.ts";

/** Those that need the server alone come first. */
export const settingsScenarios: readonly Scenario[] = [
  patchSettings,
  mcpServers,
  storedKeys,
  secretStore,
  savedWorkspaces,
  llmProfiles,
  activation,
  agentProfiles,
  defaultProfile,
  metaProfiles,
  connections,
  oddInput,
  storedFiles,
  damagedStores,
  damagedProfiles,
  foreignKey,
  validation,
  previews,
  launchFromSettings,
  launchFromProfile,
  switchProfile,
  catalogues,
  credentialBindings,
];
