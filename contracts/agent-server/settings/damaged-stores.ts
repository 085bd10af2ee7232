import { all, edit, type HttpRequest, rule, type Scenario } from "../../kit/index.ts";
import { get, post, query, remove } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { createAgentProfile } from "./agent-profiles.ts";
import { createConnection } from "./connections.ts";
import { commandsRan, repliesAre } from "./replies.ts";
import {
  AGENT_PROFILES,
  activate,
  CONNECTIONS,
  folder,
  inStores,
  LLM_PROFILES,
  META_PROFILES,
  patchAgent,
  putSecret,
  SECRETS,
  saveLlm,
  saveMeta,
  send,
  WORKSPACES,
} from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const FILES = ["settings.json", "secrets.json", "workspaces.json", "provider-connections/provider_connections.json"];
const CUT_SHORT = '{"schema_version": 1, "kept';
const FOLDER = folder("kept");

/** For each write, its status if the store's file is cut short, and if the file cannot be opened. */
const STATUSES = {
  "change settings": { cut: 409, closed: 500 },
  "activate LLM profile": { cut: 409, closed: 500 },
  "activate agent profile": { cut: 500, closed: 500 },
  "put secret": { cut: 500, closed: 500 },
  "list workspaces": { cut: 409, closed: 500 },
  "add workspace": { cut: 409, closed: 500 },
  "delete workspace": { cut: 409, closed: 500 },
  "add parent": { cut: 409, closed: 500 },
  "delete parent": { cut: 409, closed: 500 },
  "add connection": { cut: 400, closed: 400 },
} as const;
type Fault = "cut" | "closed";

function requestsWith(agentId: string): Record<keyof typeof STATUSES, HttpRequest> {
  return {
    "change settings": patchAgent({ tool_concurrency_limit: 2 }),
    "activate LLM profile": activate(LLM_PROFILES, "kept-llm"),
    "activate agent profile": activate(AGENT_PROFILES, agentId),
    "put secret": putSecret("kept_key", "x"),
    "list workspaces": get(WORKSPACES),
    "add workspace": post(WORKSPACES, { workspaces: [FOLDER] }),
    "delete workspace": remove(`${WORKSPACES}${query({ path: FOLDER.path })}`),
    "add parent": post(`${WORKSPACES}/parents`, { parents: [FOLDER] }),
    "delete parent": remove(`${WORKSPACES}/parents${query({ path: FOLDER.path })}`),
    "add connection": post(CONNECTIONS, { display_name: "kept-more", api_key: "made-up" }),
  };
}

function labelled<T>(prefix: string, table: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(table).map(([label, value]) => [`${prefix}: ${label}`, value]));
}

function statusesWith(fault: Fault): Record<string, number> {
  return Object.fromEntries(Object.entries(STATUSES).map(([label, status]) => [`${fault}: ${label}`, status[fault]]));
}

export const damagedStores: Scenario = storeScenario({
  id: "SETTINGS-DAMAGE-001",
  title: "The server never writes over a store that it cannot read",
  scope:
    "The files of the settings, secrets, workspaces and connections are cut short, then unreadable, then put back.",
  stores: ["agents", "llms", "metas", "connections", "secrets", "workspaces"],

  async drive(stage) {
    const requests = requestsWith(await createAgentProfile(stage, "kept-agent", {}));
    await createConnection(stage, "kept-connection", { api_key: "made-up" });
    await send(stage, {
      llm: saveLlm("kept-llm"),
      meta: saveMeta("kept"),
      secret: putSecret("kept_key", "x"),
      workspace: requests["add workspace"],

      damage: inStores(...FILES.map((file) => `mv ${file} ${file}.aside && printf %s '${CUT_SHORT}' > ${file}`)),
      ...labelled("cut", requests),
      "cut: delete secret": remove(`${SECRETS}/kept_key`),
      "cut: activate meta-profile": activate(META_PROFILES, "kept"),

      // A folder in a file's place cannot be opened by any user, not even by root.
      close: inStores(...FILES.map((file) => `cat ${file} && rm ${file} && mkdir ${file}`)),
      ...labelled("closed", requests),
      "closed: activate meta-profile": activate(META_PROFILES, "kept"),

      mend: inStores(...FILES.map((file) => `rm -rf ${file} && mv ${file}.aside ${file}`)),
      ...labelled("mended", requests),
    });
  },

  rules: [
    noServerError("cut", "closed"),
    rule({
      name: "refuses-when-cut",
      promise:
        "A write to a settings store whose file is cut short is refused with the status that the server gives for damage",
      symptom: "A write to a settings store whose file was cut short was not refused with the status for damage",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("cut: change settings", 200), edit.status("cut: list workspaces", 200)],
      check: (record) =>
        all(commandsRan(record, "damage"), () =>
          repliesAre(record, { ...statusesWith("cut"), "cut: delete secret": 500, secret: 200 }),
        ),
    }),
    rule({
      name: "meta-refused-when-cut",
      promise: "The activation of a meta-profile gets 409 if the file of the settings is cut short",
      symptom: "Activating a meta-profile did not get 409 when the file of the settings was cut short",
      severity: "low",
      status: "proposed",
      wrongCases: [edit.status("cut: activate meta-profile", 500), { release: "1.57.0" }],
      check: (record) =>
        all(commandsRan(record, "damage"), () => repliesAre(record, { "cut: activate meta-profile": 409, meta: 201 })),
    }),
    rule({
      name: "not-overwritten",
      promise:
        "The server leaves a settings store's file as it is if the file is cut short, so that it can still be repaired",
      symptom: "The server overwrote a damaged settings store's file that could still have been repaired",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("close", "stdout", `{}${CUT_SHORT.repeat(3)}`)],
      check: (record) =>
        all(commandsRan(record, "damage"), () =>
          repliesAre(record, { close: { stdout: CUT_SHORT.repeat(FILES.length) } }),
        ),
    }),
    rule({
      name: "refuses-when-closed",
      promise: "A write to a settings store whose file cannot be opened gets 500, or 400 from the provider connections",
      symptom: "A write to a settings store whose file could not be opened was not refused with the right status",
      severity: "medium",
      wrongCases: [edit.status("closed: put secret", 200)],
      check: (record) =>
        all(commandsRan(record, "close"), () =>
          repliesAre(record, { ...statusesWith("closed"), "closed: activate meta-profile": 500, secret: 200 }),
        ),
    }),
    rule({
      name: "works-when-mended",
      promise: "Once a damaged settings store's file is put back, the store takes writes again with no restart",
      symptom: "A settings store still refused writes after its damaged file was put back",
      severity: "high",
      wrongCases: [edit.status("mended: put secret", 500)],
      check(record) {
        const served = Object.fromEntries(Object.keys(STATUSES).map((label) => [label, 200]));
        return all(commandsRan(record, "mend"), () =>
          repliesAre(record, labelled("mended", { ...served, "add connection": 201 })),
        );
      },
    }),
  ],
});
