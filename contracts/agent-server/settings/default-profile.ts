import { edit, rule, type Scenario } from "../../kit/index.ts";
import { get, remove } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { createAgentProfile } from "./agent-profiles.ts";
import { repliesAre, valueIn } from "./replies.ts";
import {
  AGENT_PROFILES,
  activate,
  exposing,
  LLM_PROFILES,
  patch,
  patchAgent,
  SETTINGS,
  saveLlm,
  send,
} from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const DEFAULT_AGENT = `${AGENT_PROFILES}/default`;
const DEFAULT_LLM = `${LLM_PROFILES}/default`;
const MCP_SERVERS = { kept: { command: "true", enabled: true } };

export const defaultProfile: Scenario = storeScenario({
  id: "SETTINGS-DEFAULT-001",
  title: "Some agent profile is always active, and the server makes one from the settings if need be",
  scope: "Deleting the active profile 'default' has the server make it anew.",
  stores: ["agents", "llms"],

  async drive(stage) {
    const llm = { model: "openai/kept-live", api_key: marker(stage, "key") };
    await send(stage, {
      "first list": get(AGENT_PROFILES),
      "first default": get(DEFAULT_AGENT),
      "unconfigured model": get(DEFAULT_LLM),

      configure: patchAgent({ llm, tool_concurrency_limit: 3, agent_context: { system_message_suffix: "Be brief." } }),
      "delete first": remove(DEFAULT_AGENT),
      "second default": get(DEFAULT_AGENT),
      "plain mirrored model": exposing(DEFAULT_LLM),

      "change model": patchAgent({ llm: { model: "openai/kept-later" } }),
      "delete second": remove(DEFAULT_AGENT),
      "model kept": get(DEFAULT_LLM),

      "save model": saveLlm("kept-llm"),
      "activate model": activate(LLM_PROFILES, "kept-llm"),
      "delete third": remove(DEFAULT_AGENT),
      "fourth default": get(DEFAULT_AGENT),
    });
    const id = await createAgentProfile(stage, "kept-agent", {});
    await send(stage, {
      "to ACP": patch(SETTINGS, {
        active_agent_profile_id: id,
        agent_settings_diff: { agent_kind: "acp", mcp_config: MCP_SERVERS },
      }),
      "delete active": remove(`${AGENT_PROFILES}/kept-agent`),
      "after deletion": get(SETTINGS),
    });
  },

  rules: [
    rule({
      name: "made-on-first-list",
      promise:
        "With no active agent profile, listing them makes and activates 'default', but makes no keyless LLM profile",
      symptom: "Listing agent profiles with none active did not activate 'default', or made a keyless LLM profile",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("first list", "active_agent_profile_id", null), edit.status("unconfigured model", 200)],
      check: (record) =>
        repliesAre(record, {
          "first list": { active_agent_profile_id: valueIn(record, "first default", "profile.id") },
          "first default": { "profile.name": "default", "profile.llm_profile_ref": "default" },
          "unconfigured model": 404,
        }),
    }),
    rule({
      name: "mirrors-settings",
      promise:
        "The agent profile 'default' is made from the settings, with the active LLM profile or a copy of their model",
      symptom: "The agent profile 'default' did not match the settings from which it was made",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.status("plain mirrored model", 404),
        edit.field("fourth default", "profile.llm_profile_ref", "default"),
      ],
      check: (record) =>
        repliesAre(record, {
          "second default": {
            "profile.llm_profile_ref": "default",
            "profile.tool_concurrency_limit": 3,
            "profile.system_message_suffix": "Be brief.",
          },
          "plain mirrored model": { "config.model": "openai/kept-live", "config.api_key": markerOf(record, "key") },
          "fourth default": { "profile.llm_profile_ref": "kept-llm" },
        }),
    }),
    rule({
      name: "overwrites-nothing",
      promise: "Making the agent profile 'default' never overwrites an LLM profile that is named 'default'",
      symptom: "Making the agent profile 'default' overwrote the LLM profile named 'default'",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("model kept", "config.model", "openai/kept-later")],
      check: (record) => repliesAre(record, { "model kept": { "config.model": "openai/kept-live" } }),
    }),
    rule({
      name: "falls-back",
      promise:
        "Deleting the active agent profile activates 'default', and resets ACP settings but for their MCP servers",
      symptom: "Deleting the active agent profile did not activate 'default', or left the wrong ACP settings",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("after deletion", "agent_settings.mcp_config", {})],
      check: (record) =>
        repliesAre(record, {
          "to ACP": { active_agent_profile_id: valueIn(record, "kept-agent", "profile.id") },
          "after deletion": {
            active_agent_profile_id: valueIn(record, "fourth default", "profile.id"),
            "agent_settings.agent_kind": "openhands",
            "agent_settings.mcp_config": MCP_SERVERS,
          },
        }),
    }),
  ],
});
