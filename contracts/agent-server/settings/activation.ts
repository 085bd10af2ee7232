import { edit, rule, type Scenario } from "../../kit/index.ts";
import { get, remove } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { repliesAre, valueIn } from "./replies.ts";
import { activate, exposing, LLM_PROFILES, patch, patchAgent, rename, SETTINGS, saveLlm, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const LLM = "agent_settings.llm";
const MODEL = "agent_settings.llm.model";

export const activation: Scenario = storeScenario({
  id: "SETTINGS-ACTIVE-001",
  title: "The active LLM profile is the model of the settings",
  scope: "Both ways to activate an LLM profile, and what a rename or a deletion then does.",
  stores: ["llms"],

  async drive(stage) {
    const first = {
      api_key: marker(stage, "first"),
      base_url: "{{provider-url}}/v1",
      extra_headers: { "X-First": "1" },
    };
    await send(stage, {
      "save first": saveLlm("kept-first", first),
      "save second": saveLlm("kept-second", { api_key: marker(stage, "second"), extra_headers: { "X-Second": "2" } }),
      "other setting": patchAgent({ tool_concurrency_limit: 4 }),
      "plain first": exposing(`${LLM_PROFILES}/kept-first`),
      activate: activate(LLM_PROFILES, "kept-first"),
      "activate missing": activate(LLM_PROFILES, "kept-missing"),
      "plain activated": exposing(SETTINGS),

      point: patch(SETTINGS, { active_profile: "kept-second" }),
      "plain pointed": exposing(SETTINGS),
      "point with model": patch(SETTINGS, {
        active_profile: "kept-first",
        agent_settings_diff: { llm: { model: "openai/explicit" } },
      }),

      "rename other": rename(LLM_PROFILES, "kept-second", "kept-other"),
      "after other": get(LLM_PROFILES),
      "rename active": rename(LLM_PROFILES, "kept-first", "kept-renamed"),
      "after rename": get(LLM_PROFILES),
      "delete active": remove(`${LLM_PROFILES}/kept-renamed.json`),
      "after deletion": get(LLM_PROFILES),

      "to ACP": patchAgent({ agent_kind: "acp" }),
      "activate for ACP": activate(LLM_PROFILES, "kept-other"),
      "after ACP": get(SETTINGS),
      clear: patch(SETTINGS, { active_profile: null }),
    });
  },

  rules: [
    rule({
      name: "applies",
      promise: "Activating an LLM profile puts its whole model and key into the settings, and keeps the other settings",
      symptom: "Activating an LLM profile did not put its model and key into the settings, or changed other settings",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain activated", `${LLM}.api_key`, null)],
      check: (record) =>
        repliesAre(record, {
          activate: { name: "kept-first", llm_applied: true },
          "activate missing": 404,
          "plain activated": {
            active_profile: "kept-first",
            [`${LLM}.api_key`]: markerOf(record, "first"),
            [LLM]: valueIn(record, "plain first", "config"),
            "agent_settings.tool_concurrency_limit": 4,
          },
        }),
    }),
    rule({
      name: "pointer-applies",
      promise:
        "Setting active_profile applies that profile's model, address and key, unless the change has its own model",
      symptom: "Setting active_profile left the settings with the wrong model, address or key",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain pointed", MODEL, "openai/kept-first")],
      check: (record) =>
        repliesAre(record, {
          "plain pointed": {
            active_profile: "kept-second",
            [MODEL]: "openai/kept-second",
            [`${LLM}.api_key`]: markerOf(record, "second"),
            [`${LLM}.base_url`]: null,
          },
          "point with model": { active_profile: "kept-first", [MODEL]: "openai/explicit" },
          clear: { active_profile: null },
        }),
    }),
    rule({
      name: "pointer-leaves-nothing",
      promise: "Setting active_profile leaves none of the former model's extra headers in the settings",
      symptom: "After active_profile was set, the former model's extra headers stayed in the new model's settings",
      severity: "high",
      basis: "docs",
      status: "proposed",
      goodCase: edit.remove("plain pointed", `${LLM}.extra_headers.X-First`),
      check: (record) => repliesAre(record, { "plain pointed": { [`${LLM}.extra_headers`]: { "X-Second": "2" } } }),
    }),
    rule({
      name: "pointer-follows",
      promise:
        "The name of the active LLM profile follows a rename of that profile only, and is cleared by its deletion",
      symptom: "The name of the active LLM profile was wrong after a profile was renamed or deleted",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("after deletion", "active_profile", "kept-renamed")],
      check: (record) =>
        repliesAre(record, {
          "after other": { active_profile: "kept-first" },
          "after rename": { active_profile: "kept-renamed" },
          "after deletion": { active_profile: null },
        }),
    }),
    rule({
      name: "not-applied-to-acp",
      promise:
        "With settings for an ACP agent, activating an LLM profile records its name and says that no model was applied",
      symptom: "With ACP settings, activating an LLM profile did not record its name, or claimed to apply a model",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("activate for ACP", "llm_applied", true)],
      check: (record) =>
        repliesAre(record, {
          "activate for ACP": { name: "kept-other", llm_applied: false },
          "after ACP": { active_profile: "kept-other", "agent_settings.agent_kind": "acp" },
        }),
    }),
  ],
});
