import { edit, rule, type Scenario } from "../../kit/index.ts";
import { get, NO_SUCH_ID } from "../client.ts";
import { BODY, repliesAre, valueIn } from "./replies.ts";
import { patch, patchAgent, SETTINGS, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const FIRST = {
  agent_settings_diff: {
    llm: { model: "openai/kept", temperature: 0.25, extra_headers: { A: "1", B: "2" } },
    tool_concurrency_limit: 3,
  },
  conversation_settings_diff: { max_iterations: 7 },
  misc_settings_diff: { kept: { theme: "naïve 東京 🧪", recent: [1, 2], panes: { left: 1, right: 2 } } },
};
const SECOND = {
  agent_settings_diff: { llm: { extra_headers: { A: null, C: "3" } }, tool_concurrency_limit: null },
  conversation_settings_diff: { confirmation_mode: true },
  misc_settings_diff: { kept: { recent: [3], panes: { left: null, top: 3 } } },
};
/** Goes with each bad part, to show that a refused request changes nothing at all. */
const GOOD_PARTS = {
  agent_settings_diff: { tool_concurrency_limit: 9 },
  conversation_settings_diff: { max_iterations: 9 },
  misc_settings_diff: { kept: { theme: "refused" } },
};
const WRITERS = ["a", "b", "c", "d", "e", "f"];

export const patchSettings: Scenario = storeScenario({
  id: "SETTINGS-PATCH-001",
  title: "A change of the settings is merged in whole, or not at all",
  scope: "Agent, conversation and free-form settings, with no secret.",
  stores: [],

  async drive(stage) {
    await send(stage, {
      first: patch(SETTINGS, FIRST),
      second: patch(SETTINGS, SECOND),
      read: get(SETTINGS),
      empty: patch(SETTINGS, {}),
      "bad agent": patch(SETTINGS, { ...GOOD_PARTS, agent_settings_diff: { tool_concurrency_limit: 0 } }),
      "bad conversation": patch(SETTINGS, { ...GOOD_PARTS, conversation_settings_diff: { max_iterations: 0 } }),
      "null field": patch(SETTINGS, { ...GOOD_PARTS, conversation_settings_diff: { confirmation_mode: null } }),
      "unknown LLM profile": patch(SETTINGS, { ...GOOD_PARTS, active_profile: "kept-missing" }),
      "after refusals": get(SETTINGS),
    });
    await Promise.all(
      WRITERS.map((name) =>
        stage.request(`writer ${name}`, patch(SETTINGS, { misc_settings_diff: { kept: { writers: { [name]: 1 } } } })),
      ),
    );
    await send(stage, {
      "after writers": get(SETTINGS),
      "to ACP": patchAgent({ agent_kind: "acp", acp_model: "kept-model" }),
      back: patchAgent({ agent_kind: "openhands" }),
      "unknown agent profile": patch(SETTINGS, { active_agent_profile_id: NO_SUCH_ID }),
      "unknown meta-profile": patch(SETTINGS, { active_meta_profile: "kept-missing" }),
      "after pointers": get(SETTINGS),
    });
  },

  rules: [
    rule({
      name: "merges",
      promise: "A change of the settings merges maps, replaces lists, unsets what is null, and keeps all else",
      symptom: "A change of the settings was merged wrongly, or changed a setting that it did not name",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.field("second", "agent_settings.llm.temperature", null),
        edit.field("second", "misc_settings.kept.panes.left", 1),
      ],
      check: (record) =>
        repliesAre(record, {
          first: {
            "agent_settings.tool_concurrency_limit": 3,
            "conversation_settings.confirmation_mode": false,
            "misc_settings.kept": FIRST.misc_settings_diff.kept,
          },
          second: {
            "agent_settings.llm.model": "openai/kept",
            "agent_settings.llm.temperature": 0.25,
            "agent_settings.llm.extra_headers": { B: "2", C: "3" },
            "agent_settings.tool_concurrency_limit": 1,
            "conversation_settings.max_iterations": 7,
            "conversation_settings.confirmation_mode": true,
            "misc_settings.kept": { theme: "naïve 東京 🧪", recent: [3], panes: { right: 2, top: 3 } },
            llm_api_key_is_set: false,
          },
        }),
    }),
    rule({
      name: "read-back",
      promise: "A read of the settings gives what the last change was answered with",
      symptom: "A read of the settings differed from the reply to the last change",
      severity: "high",
      wrongCases: [edit.field("read", "conversation_settings.max_iterations", 500)],
      check: (record) =>
        repliesAre(record, {
          read: {
            "agent_settings.llm": valueIn(record, "second", "agent_settings.llm"),
            conversation_settings: valueIn(record, "second", "conversation_settings"),
            misc_settings: valueIn(record, "second", "misc_settings"),
          },
        }),
    }),
    rule({
      name: "refuses",
      promise:
        "A change of the settings gets 400 if it is empty, 422 for a bad value, and 404 for an unknown LLM profile",
      symptom: "An empty or invalid change of the settings got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("null field", 200)],
      check: (record) =>
        repliesAre(record, {
          first: 200,
          empty: 400,
          "bad agent": 422,
          "bad conversation": 422,
          "null field": 422,
          "unknown LLM profile": 404,
        }),
    }),
    rule({
      name: "all-or-nothing",
      promise: "A refused change of the settings changes nothing, not even by its valid parts",
      symptom: "A refused change of the settings was applied in part",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("after refusals", "misc_settings.kept.theme", "refused")],
      check: (record) =>
        repliesAre(record, { "after refusals": { [BODY]: valueIn(record, "read"), active_profile: null } }),
    }),
    rule({
      name: "overlapping",
      promise: "Changes of different settings that are sent at the same time are all kept",
      symptom: "One of several changes of the settings that were sent at the same time was lost",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.remove("after writers", "misc_settings.kept.writers.c")],
      check: (record) =>
        repliesAre(record, {
          "after writers": { "misc_settings.kept.writers": Object.fromEntries(WRITERS.map((name) => [name, 1])) },
        }),
    }),
    rule({
      name: "kind-starts-afresh",
      promise: "A change of the agent's kind starts from that kind's defaults, and keeps the conversation settings",
      symptom: "A change of the agent's kind did not start from that kind's defaults, or lost conversation settings",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("back", "agent_settings.llm.temperature", 0.25)],
      check: (record) =>
        repliesAre(record, {
          "to ACP": {
            "agent_settings.agent_kind": "acp",
            "agent_settings.acp_model": "kept-model",
            llm_api_key_is_set: false,
          },
          back: {
            "agent_settings.agent_kind": "openhands",
            "agent_settings.llm.temperature": null,
            "conversation_settings.max_iterations": 7,
          },
        }),
    }),
    rule({
      name: "no-dangling-pointer",
      promise: "The settings refuse with 404 to make an unknown agent profile or meta-profile the active one",
      symptom: "Making an unknown agent profile or meta-profile the active one was not refused with 404",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      wrongCases: [edit.status("unknown meta-profile", 200), { release: "1.57.0" }],
      check: (record) =>
        repliesAre(record, {
          "unknown agent profile": 404,
          "unknown meta-profile": 404,
          "after pointers": { active_agent_profile_id: null, active_meta_profile: null },
        }),
    }),
  ],
});
