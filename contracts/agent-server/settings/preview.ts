import { edit, type HttpRequest, rule, type Scenario } from "../../kit/index.ts";
import { get, post } from "../client.ts";
import { marker } from "../secret/markers.ts";
import { repliesAre } from "./replies.ts";
import { AGENT_PROFILES, MASK, patchAgent, saveAgent, saveLlm, saveMeta, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const SUFFIX = "Answer as a librarian would.";
const PROFILE = { tools: [], mcp_server_refs: [], secret_refs: ["KEPT_ALLOWED"], system_message_suffix: SUFFIX };
const DRAFT = { llm_profile_ref: "kept-llm", tools: [] };
const ROUTED = { ...DRAFT, enable_classify_and_switch_llm_tool: true, meta_profile_ref: "kept-meta" };
const DANGLING = {
  ...ROUTED,
  llm_profile_ref: "kept-no-llm",
  mcp_server_refs: ["kept-mcp", "kept-no-mcp"],
  meta_profile_ref: "kept-no-meta",
};

function preview(name: string, draft?: unknown): HttpRequest {
  return post(`${AGENT_PROFILES}/${name}/materialize`, { profile: draft });
}

export const previews: Scenario = storeScenario({
  id: "SETTINGS-PREVIEW-001",
  title: "The preview of an agent profile shows what a launch would get",
  scope: "Stored profiles and drafts, with good and with dangling references. No conversation is started.",
  stores: ["agents", "llms", "metas"],

  async drive(stage) {
    await send(stage, {
      model: saveLlm("kept-llm", { api_key: marker(stage, "key") }),
      meta: saveMeta("kept-meta"),
      "MCP server": patchAgent({ mcp_config: { "kept-mcp": { command: "true", env: { KEY: marker(stage, "env") } } } }),
      save: saveAgent("kept-agent", PROFILE),
      stored: preview("kept-agent"),
      draft: preview("kept-agent", DRAFT),
      "after draft": get(`${AGENT_PROFILES}/kept-agent`),
      dangling: preview("kept-new", DANGLING),
      "dangling routes": preview("kept-new", ROUTED),
      ACP: preview("kept-new", { agent_kind: "acp", acp_server: "claude-code" }),
      invalid: preview("kept-agent", { tools: [] }),
      "no object": preview("kept-agent", "kept"),
      missing: preview("kept-new"),
    });
  },

  rules: [
    rule({
      name: "resolves",
      promise: "The preview of a stored agent profile shows the settings that a launch resolves, with the key masked",
      symptom: "The preview of an agent profile differed from what a launch resolves, or did not mask the key",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("stored", "valid", false),
        edit.field("stored", "resolved_mcp_config_keys", ["kept-mcp"]),
      ],
      check: (record) =>
        repliesAre(record, {
          stored: {
            valid: true,
            errors: [],
            agent_kind: "openhands",
            llm_profile_ref: "kept-llm",
            llm_profile_resolved: true,
            llm_api_key_set: true,
            secret_refs: ["KEPT_ALLOWED"],
            resolved_mcp_config_keys: [],
            "resolved_settings.llm.model": "openai/kept-llm",
            "resolved_settings.llm.api_key": MASK,
            "resolved_settings.agent_context.system_message_suffix": SUFFIX,
          },
        }),
    }),
    rule({
      name: "draft",
      promise: "The preview of a draft shows the draft in place of the stored agent profile, and saves nothing",
      symptom: "The preview of a draft agent profile did not show the draft, or saved it",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("draft", "resolved_mcp_config_keys", []),
        edit.field("after draft", "profile.revision", 1),
      ],
      check: (record) =>
        repliesAre(record, {
          draft: { valid: true, secret_refs: null, resolved_mcp_config_keys: ["kept-mcp"] },
          "after draft": { "profile.revision": 0, "profile.secret_refs": PROFILE.secret_refs },
        }),
    }),
    rule({
      name: "names-dangling",
      promise: "The preview of an agent profile names each missing thing that the profile refers to",
      symptom: "The preview of an agent profile did not name a missing thing that the profile refers to",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.field("dangling", "dangling_mcp_server_refs", []),
        edit.field("dangling routes", "valid", true),
      ],
      check: (record) =>
        repliesAre(record, {
          dangling: {
            valid: false,
            llm_profile_resolved: false,
            resolved_mcp_config_keys: ["kept-mcp"],
            dangling_mcp_server_refs: ["kept-no-mcp"],
            dangling_meta_profile_ref: "kept-no-meta",
            resolved_settings: null,
          },
          "dangling routes": {
            valid: false,
            llm_profile_resolved: true,
            llm_api_key_set: true,
            dangling_meta_profile_ref: null,
            dangling_meta_profile_llm_refs: ["kept-judge", "kept-big"],
          },
        }),
    }),
    rule({
      name: "acp-secrets",
      promise: "The preview of an ACP agent profile names the secrets from which the agent takes its key and address",
      symptom: "The preview of an ACP agent profile did not name the secrets for the agent's key and address",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("ACP", "acp_api_key_secret_name", null)],
      check: (record) =>
        repliesAre(record, {
          ACP: {
            valid: true,
            agent_kind: "acp",
            acp_api_key_secret_name: "ANTHROPIC_API_KEY",
            acp_base_url_secret_name: "ANTHROPIC_BASE_URL",
          },
        }),
    }),
    rule({
      name: "refuses",
      promise:
        "The preview of an agent profile gets 422 for an invalid draft, and 404 for a profile that is not stored",
      symptom: "The preview of an invalid or unknown agent profile got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("invalid", 200), edit.status("missing", 200)],
      check: (record) => repliesAre(record, { stored: 200, invalid: 422, "no object": 422, missing: 404 }),
    }),
  ],
});
