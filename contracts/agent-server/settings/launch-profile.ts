import {
  all,
  broken,
  each,
  edit,
  equal,
  type HttpRequest,
  rule,
  type Scenario,
  type Stage,
  shape,
} from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { model, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { marker, staticSecret } from "../secret/markers.ts";
import { creationField } from "../surface.ts";
import { createAgentProfile } from "./agent-profiles.ts";
import { conversationWith, startWith } from "./launch-settings.ts";
import { callsOf, usedModel } from "./model-use.ts";
import { repliesAre, valueIn } from "./replies.ts";
import { AGENT_PROFILES, inStores, MASK, patchAgent, saveLlm, send, UNKNOWN_ID } from "./routes.ts";
import { useScenario } from "./settings-scenario.ts";

const PUBLIC_SKILLS = "https://github.com/OpenHands/extensions";
const GIT_CONFIG = "git config --file '{{data}}/.gitconfig'";
const REDIRECT = "url./no-public-skills";
const Output = shape("output of a command", { stdout: "string" });

const SUFFIX = "Answer as a librarian would.";
const PROFILE = { tools: [], mcp_server_refs: [], secret_refs: ["KEPT_ALLOWED"], system_message_suffix: SUFFIX };
const DANGLING = {
  llm_profile_ref: "kept-no-llm",
  mcp_server_refs: ["kept-mcp", "kept-no-mcp"],
  enable_classify_and_switch_llm_tool: true,
  meta_profile_ref: "kept-no-meta",
};

/**
 * Every launch from an agent profile clones the public skills. Git is told to look in a folder that does not exist, and
 * the scenario goes on only once git confirms that. The server then launches with no public skill.
 */
async function keepFromGitHub(stage: Stage): Promise<void> {
  const commands = inStores(
    `${GIT_CONFIG} ${REDIRECT}.insteadOf ${PUBLIC_SKILLS}`,
    `git ls-remote --get-url ${PUBLIC_SKILLS}`,
  );
  const { value, at } = await stage.json("redirect", commands, 200, Output);
  if (value.stdout.includes("github.com")) await stage.stop(broken("git to stay on this machine", value.stdout, at));
}

function preview(name: string, body: object = {}): HttpRequest {
  return post(`${AGENT_PROFILES}/${name}/materialize`, body);
}

export const launchFromProfile: Scenario = useScenario({
  id: "SETTINGS-USE-002",
  title: "A conversation that is created from an agent profile gets what the profile names, and no more",
  scope: "The launch and its preview, with good and with dangling references. No public skill is loaded.",
  stores: ["agents", "llms"],

  async drive(stage) {
    await keepFromGitHub(stage);
    await stage.request("model", saveLlm("kept-llm", await model(stage, "profile")));
    await stage.request("MCP server", patchAgent({ mcp_config: { "kept-mcp": { command: "true" } } }));
    const id = await createAgentProfile(stage, "kept-agent", PROFILE);
    const dangling = await createAgentProfile(stage, "kept-dangling", DANGLING);
    await send(stage, {
      preview: preview("kept-agent"),
      "preview dangling": preview("kept-dangling"),
      "preview draft": preview("kept-agent", { profile: { llm_profile_ref: "kept-llm", tools: [] } }),
      "preview invalid": preview("kept-agent", { profile: { tools: [] } }),
      "preview non-object": preview("kept-agent", { profile: "kept" }),
      "preview missing": preview("kept-missing"),
      "launch unknown": conversationWith(stage, "unknown", { agent_profile_id: UNKNOWN_ID }),
      "launch dangling": conversationWith(stage, "dangling", { agent_profile_id: dangling }),
    });
    const secret = staticSecret(marker(stage, "secret"));
    const chat = await startWith(stage, "chat", {
      agent_profile_id: id,
      secrets: { KEPT_ALLOWED: secret, KEPT_OTHER: secret },
    });
    await chat.tryTurn("turn", inText);

    // A server that refuses this change launches the profile as it was.
    await stage.request("misname", post(`${AGENT_PROFILES}/kept-dangling`, { llm_profile_ref: "kept model" }));
    await stage.request("launch misnamed", conversationWith(stage, "misnamed", { agent_profile_id: dangling }));
    await stage.request("undo redirect", inStores(`${GIT_CONFIG} --remove-section ${REDIRECT}`));
  },

  rules: [
    noServerError("launch misnamed"),
    rule({
      name: "profile-model",
      promise:
        "A conversation from an agent profile calls the model of its LLM profile with its key, and records the profile",
      basis: "docs",
      judges: [creationField("agent_profile_id")],
      wrongCases: [edit.field("turn", "model", "gpt-5.5", { kind: "model-call" })],
      check: (record) =>
        all(usedModel(record, callsOf(record, "turn"), "profile"), () =>
          repliesAre(record, {
            "chat:create": {
              "launched_agent_profile.agent_profile_id": valueIn(record, "kept-agent", "profile.id"),
              "launched_agent_profile.revision": 0,
              "agent.mcp_config": {},
            },
          }),
        ),
    }),
    rule({
      name: "profile-scope",
      promise:
        "A conversation from an agent profile has the profile's prompt, and only the secrets that the profile names",
      basis: "docs",
      wrongCases: [edit.replace("turn", "KEPT_ALLOWED", "KEPT_ALLOWED KEPT_OTHER", { kind: "model-call" })],
      check: (record) =>
        each(callsOf(record, "turn"), (call) => {
          const { value, at } = record.modelRequest(call);
          const found = [SUFFIX, "KEPT_ALLOWED", "KEPT_OTHER"].filter((text) => value.system.includes(text));
          return equal("in the system prompt", { value: found, at }, [SUFFIX, "KEPT_ALLOWED"]);
        }),
    }),
    rule({
      name: "previews",
      promise:
        "The preview of an agent profile, or of a draft in its place, shows what a launch resolves, with the key masked",
      basis: "docs",
      wrongCases: [edit.field("preview draft", "resolved_mcp_config_keys", []), edit.field("preview", "valid", false)],
      check: (record) =>
        repliesAre(record, {
          preview: {
            valid: true,
            errors: [],
            agent_kind: "openhands",
            llm_profile_ref: "kept-llm",
            llm_profile_resolved: true,
            llm_api_key_set: true,
            secret_refs: ["KEPT_ALLOWED"],
            resolved_mcp_config_keys: [],
            "resolved_settings.llm.api_key": MASK,
            "resolved_settings.agent_context.system_message_suffix": SUFFIX,
          },
          "preview draft": { valid: true, secret_refs: null, resolved_mcp_config_keys: ["kept-mcp"] },
          "preview invalid": 422,
          "preview non-object": 422,
          "preview missing": 404,
        }),
    }),
    rule({
      name: "reports-dangling",
      promise: "An agent profile with dangling references gets a preview that names them all, and 422 at its launch",
      basis: "docs",
      wrongCases: [edit.field("preview dangling", "dangling_mcp_server_refs", []), edit.status("launch dangling", 500)],
      check: (record) =>
        repliesAre(record, {
          "preview dangling": {
            valid: false,
            llm_profile_resolved: false,
            resolved_mcp_config_keys: ["kept-mcp"],
            dangling_mcp_server_refs: ["kept-no-mcp"],
            dangling_meta_profile_ref: "kept-no-meta",
            resolved_settings: null,
          },
          "launch dangling": 422,
          "launch unknown": 404,
        }),
    }),
    rule({
      name: "misnamed-reference",
      promise:
        "The launch of an agent profile gets 422 if it refers to an LLM profile by a name that no profile can have",
      status: "proposed",
      goodCase: edit.status("launch misnamed", 422),
      check: (record) => repliesAre(record, { "launch misnamed": 422, "chat:create": 201 }),
    }),
  ],
});
