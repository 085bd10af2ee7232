import { all, edit, rule, type Scenario, type Stage, shape } from "../../kit/index.ts";
import { get, NO_SUCH_ID, post, query, remove } from "../client.ts";
import { listIs, namesAre, repliesAre, valueIn } from "./replies.ts";
import { AGENT_PROFILES, activate, putSecret, rename, SECRETS, SETTINGS, saveAgent, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const Identified = shape("agent profile", { profile: { id: "string" } });

/** Saves an agent profile, reads it under the label `name`, and gives its id. */
export async function createAgentProfile(stage: Stage, name: string, profile: object): Promise<string> {
  await stage.request(`save ${name}`, saveAgent(name, profile));
  return (await stage.json(name, get(`${AGENT_PROFILES}/${name}`), 200, Identified)).value.profile.id;
}

const FIELDS = {
  llm_profile_ref: "kept-llm",
  tools: [{ name: "terminal", params: {} }],
  mcp_server_refs: ["kept-mcp"],
  secret_refs: ["kept_allowed"],
  system_message_suffix: "naïve 東京",
  disabled_skills: ["kept-skill"],
  tool_concurrency_limit: 2,
};

export const agentProfiles: Scenario = storeScenario({
  id: "SETTINGS-AGENTS-001",
  title: "An agent profile keeps its id through every change",
  scope: "The store of agent profiles. No conversation is started.",
  stores: ["agents", "llms", "secrets"],

  async drive(stage) {
    const id = await createAgentProfile(stage, "kept-b", { ...FIELDS, id: NO_SUCH_ID, name: "kept-ignored" });
    await send(stage, {
      "save ACP": post(`${AGENT_PROFILES}/kept-a`, { agent_kind: "acp" }),
      "read ACP": get(`${AGENT_PROFILES}/kept-a`),
      "put allowed": putSecret("kept_allowed", "x"),
      "put other": putSecret("kept_other", "x"),
      "scoped secrets": get(`${SECRETS}${query({ agent_profile_id: id })}`),
      "secrets of unknown": get(`${SECRETS}${query({ agent_profile_id: NO_SUCH_ID })}`),

      before: get(SETTINGS),
      activate: activate(AGENT_PROFILES, id),
      "activate unknown": activate(AGENT_PROFILES, NO_SUCH_ID),
      after: get(SETTINGS),

      overwrite: saveAgent("kept-b", { llm_profile_ref: "kept-new" }),
      "save mixed": saveAgent("kept-b", { agent_kind: "acp" }),
      "save future": saveAgent("kept-b", { schema_version: 999 }),
      "rename onto taken": rename(AGENT_PROFILES, "kept-a", "kept-b"),
      "rename missing": rename(AGENT_PROFILES, "kept-missing", "kept-c"),
      "rename to same": rename(AGENT_PROFILES, "kept-b", "kept-b"),
      rename: rename(AGENT_PROFILES, "kept-b", "kept-c"),
      "old name": get(`${AGENT_PROFILES}/kept-b`),
      "new name": get(`${AGENT_PROFILES}/kept-c`),
      list: get(AGENT_PROFILES),
      "unscoped secrets": get(`${SECRETS}${query({ agent_profile_id: id })}`),

      delete: remove(`${AGENT_PROFILES}/kept-a`),
      "delete again": remove(`${AGENT_PROFILES}/kept-a`),
      "list after": get(AGENT_PROFILES),
      "overwrite by file name": saveAgent("kept-c.json"),
      "after file name": get(`${AGENT_PROFILES}/kept-c`),
    });
  },

  rules: [
    rule({
      name: "saves",
      promise: "A new agent profile reads back as it was saved, under the name in the path and with revision 0",
      symptom: "A new agent profile did not read back as it was saved",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("kept-b", "profile.secret_refs", null)],
      check: (record) =>
        repliesAre(record, {
          "save kept-b": { name: "kept-b" },
          "kept-b": {
            ...Object.fromEntries(Object.entries(FIELDS).map(([name, value]) => [`profile.${name}`, value])),
            name: "kept-b",
            "profile.name": "kept-b",
            "profile.revision": 0,
          },
        }),
    }),
    rule({
      name: "keeps-id",
      promise:
        "An agent profile that is overwritten and renamed keeps its id, and counts one revision for the overwrite",
      symptom: "An agent profile that was overwritten and renamed lost its id, or had the wrong revision",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("new name", "profile.id", NO_SUCH_ID)],
      check: (record) =>
        repliesAre(record, {
          rename: { name: "kept-c" },
          "old name": 404,
          "new name": {
            "profile.id": valueIn(record, "kept-b", "profile.id"),
            "profile.name": "kept-c",
            "profile.revision": 1,
            "profile.llm_profile_ref": "kept-new",
            "profile.tools": null,
          },
        }),
    }),
    rule({
      name: "file-name-keeps-id",
      promise: "An agent profile that is overwritten under its name with '.json' added keeps its id and its name",
      symptom: "An agent profile that was overwritten under its name with '.json' added lost its id or its name",
      severity: "medium",
      status: "proposed",
      wrongCases: [edit.field("after file name", "profile.id", NO_SUCH_ID), { release: "1.57.0" }],
      check: (record) =>
        repliesAre(record, {
          "after file name": {
            "profile.id": valueIn(record, "kept-b", "profile.id"),
            "profile.name": "kept-c",
            "profile.revision": 2,
          },
        }),
    }),
    rule({
      name: "lists",
      promise: "The list of agent profiles has each profile's id, kind, revision and references, in order of name",
      symptom: "The list of agent profiles had wrong entries, or had them in the wrong order",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list", "profiles.*.agent_kind", "openhands")],
      check(record) {
        const acp = { id: valueIn(record, "read ACP", "profile.id"), name: "kept-a", agent_kind: "acp" };
        const own = { id: valueIn(record, "kept-b", "profile.id"), name: "kept-c", agent_kind: "openhands" };
        return listIs(record, "list", "profiles", [
          { ...acp, revision: 0, llm_profile_ref: null, mcp_server_refs: null },
          { ...own, revision: 1, llm_profile_ref: "kept-new", mcp_server_refs: null },
        ]);
      },
    }),
    rule({
      name: "activates",
      promise: "Activating an agent profile sets the active id, which outlasts a rename, and changes no agent setting",
      symptom: "An activated agent profile was not or did not stay the active one, or changed the agent's settings",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list", "active_agent_profile_id", null)],
      check(record) {
        const id = valueIn(record, "kept-b", "profile.id");
        return repliesAre(record, {
          activate: { id, agent_settings_applied: false },
          after: { active_agent_profile_id: id, agent_settings: valueIn(record, "before", "agent_settings") },
          list: { active_agent_profile_id: id },
        });
      },
    }),
    rule({
      name: "refuses",
      promise:
        "An agent profile gets 422 if it is invalid, 409 for a taken name, and 404 for an id that the server never gave",
      symptom: "An invalid, conflicting or unknown agent profile got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("rename onto taken", 200), edit.status("activate unknown", 200)],
      check: (record) =>
        repliesAre(record, {
          "rename to same": { name: "kept-b" },
          "save mixed": 422,
          "save future": 422,
          "rename onto taken": 409,
          "rename missing": 404,
          "activate unknown": 404,
          "secrets of unknown": 404,
        }),
    }),
    rule({
      name: "scopes-secrets",
      promise:
        "The list of secrets for an agent profile has only those that the profile names, or all if it has no list",
      symptom: "The list of secrets for an agent profile did not have exactly those that the profile allows",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("scoped secrets", "kept_allowed", "kept_other")],
      check: (record) =>
        all(namesAre(record, "scoped secrets", "secrets", ["kept_allowed"]), () =>
          namesAre(record, "unscoped secrets", "secrets", ["kept_allowed", "kept_other"]),
        ),
    }),
    rule({
      name: "deletes",
      promise: "An agent profile can be deleted any number of times, and another profile stays and stays active",
      symptom: "Deleting an agent profile failed, or removed or deactivated another profile",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list after", "profiles", [])],
      check: (record) =>
        all(
          repliesAre(record, {
            delete: { name: "kept-a" },
            "delete again": 200,
            "list after": { active_agent_profile_id: valueIn(record, "kept-b", "profile.id") },
          }),
          () => namesAre(record, "list after", "profiles", ["kept-c"]),
        ),
    }),
  ],
});
