/** Scenarios that change what all conversations share. Each has the server to itself, and begins and ends tidy. */
import { type Scenario, type Stage, shape } from "../../kit/index.ts";
import { get, query, remove } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { realScenario, routeScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import { isOwn } from "./replies.ts";
import {
  AGENT_PROFILES,
  CONNECTIONS,
  LLM_PROFILES,
  META_PROFILES,
  patch,
  patchAgent,
  SECRETS,
  SETTINGS,
  WORKSPACES,
} from "./routes.ts";

type Store = "agents" | "llms" | "metas" | "connections" | "secrets" | "workspaces";
/** `stores` are those that the scenario writes to, beside the settings. */
type Definition = Parameters<typeof realScenario>[0] & { readonly stores: readonly Store[] };

const Connections = shape("list of connections", [{ id: "string", display_name: "string" }]);
const Folders = shape("folders", [{ name: "string", path: "string" }]);
const Workspaces = shape("lists of workspaces", { workspaces: Folders, workspaceParents: Folders });

/** The server makes the profiles named "default" by itself, from the settings. */
async function ownPathsIn(stage: Stage, path: string, list: string): Promise<string[]> {
  const { value } = await stage.json(
    "tidy",
    get(path),
    200,
    shape(`list of ${list}`, { [list]: [{ name: "string" }] }),
  );
  const names = (value[list] ?? []).map(({ name }) => name).filter((name) => isOwn(name) || name === "default");
  // The server drops one ".json" from the end of a profile's name.
  return names.map((name) => `${path}/${encodeURIComponent(name)}${name.endsWith(".json") ? ".json" : ""}`);
}

async function ownConnections(stage: Stage): Promise<string[]> {
  const { value } = await stage.json("tidy", get(CONNECTIONS), 200, Connections);
  return value.filter(({ display_name }) => isOwn(display_name)).map(({ id }) => `${CONNECTIONS}/${id}`);
}

async function ownWorkspaces(stage: Stage): Promise<string[]> {
  const { value } = await stage.json("tidy", get(WORKSPACES), 200, Workspaces);
  const pathsOf = (route: string, folders: typeof value.workspaces): string[] =>
    folders.filter(({ name }) => isOwn(name)).map(({ path }) => `${route}${query({ path })}`);
  return [...pathsOf(WORKSPACES, value.workspaces), ...pathsOf(`${WORKSPACES}/parents`, value.workspaceParents)];
}

/** The paths by which to delete this family's things. A store comes before those that it refers to. */
const OWN_PATHS: Readonly<Record<Store, (stage: Stage) => Promise<string[]>>> = {
  agents: (stage) => ownPathsIn(stage, AGENT_PROFILES, "profiles"),
  llms: (stage) => ownPathsIn(stage, LLM_PROFILES, "profiles"),
  metas: (stage) => ownPathsIn(stage, META_PROFILES, "meta_profiles"),
  connections: ownConnections,
  secrets: (stage) => ownPathsIn(stage, SECRETS, "secrets"),
  workspaces: ownWorkspaces,
};

/** A change of the agent's kind starts from that kind's defaults, so there and back again is a reset. */
async function resetSettings(stage: Stage): Promise<void> {
  await stage.json("tidy", patchAgent({ agent_kind: "acp" }), 200, Anything);
  const defaults = {
    agent_settings_diff: { agent_kind: "openhands" },
    conversation_settings_diff: { max_iterations: 500, confirmation_mode: false },
    misc_settings_diff: { kept: null },
    active_profile: null,
    active_agent_profile_id: null,
    active_meta_profile: null,
  };
  await stage.json("tidy", patch(SETTINGS, defaults), 200, Anything);
}

/** The lists are read first, since reading the agent profiles activates one. */
async function tidy(stage: Stage, stores: readonly Store[]): Promise<void> {
  const paths: string[] = [];
  for (const [store, ownPaths] of Object.entries(OWN_PATHS)) {
    if (stores.includes(store as Store)) paths.push(...(await ownPaths(stage)));
  }
  await resetSettings(stage);
  for (const path of paths) await stage.request("tidy", remove(path));
}

function alone({ stores, drive, rules, ...definition }: Definition): Parameters<typeof realScenario>[0] {
  return {
    ...definition,
    profile: "own-settings",
    alone: true,
    async drive(stage) {
      await tidy(stage, stores);
      await drive(stage);
      await tidy(stage, stores);
    },
    rules: [...rules, noLeak("plain")],
  };
}

/** For a scenario that needs no model. */
export function storeScenario(definition: Definition): Scenario {
  return routeScenario(alone(definition));
}

/** For a scenario that scripts a model. */
export function useScenario(definition: Definition): Scenario {
  return realScenario(alone(definition));
}
