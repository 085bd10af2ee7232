import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { model, NO_SUCH_ID } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { cueOf } from "../history.ts";
import { marker, staticSecret } from "../secret/markers.ts";
import { creationField } from "../surface.ts";
import { createAgentProfile } from "./agent-profiles.ts";
import { conversationWith, startWith } from "./launch-settings.ts";
import { callsOf, eachCall, usedModel } from "./model-use.ts";
import { repliesAre, valueIn } from "./replies.ts";
import { patchAgent, saveAgent, saveLlm, send } from "./routes.ts";
import { useScenario } from "./settings-scenario.ts";

const SUFFIX = "Answer as a librarian would.";
const PROFILE = { tools: [], mcp_server_refs: [], secret_refs: ["KEPT_ALLOWED"], system_message_suffix: SUFFIX };

export const launchFromProfile: Scenario = useScenario({
  id: "SETTINGS-USE-002",
  title: "A conversation that is created from an agent profile gets what the profile names, and no more",
  scope: "Good and dangling references. The recipe has git look for the public skills in a folder, and not on GitHub.",
  stores: ["agents", "llms"],

  async drive(stage) {
    const id = await createAgentProfile(stage, "kept-agent", PROFILE);
    const dangling = await createAgentProfile(stage, "kept-dangling", { mcp_server_refs: ["kept-no-mcp"] });
    await send(stage, {
      model: saveLlm("kept-llm", await model(stage, "profile")),
      "other model": saveLlm("kept-other", await model(stage, "other")),
      "MCP server": patchAgent({ mcp_config: { "kept-mcp": { command: "true" } } }),
      "launch unknown": conversationWith(stage, "unknown", { agent_profile_id: NO_SUCH_ID }),
      "launch dangling": conversationWith(stage, "dangling", { agent_profile_id: dangling }),
      "launch with other model": conversationWith(stage, "other", {
        agent_profile_id: id,
        agent_launch_additions: { llm_profile_ref: "kept-other" },
      }),
    });
    const secret = staticSecret(marker(stage, "secret"));
    const chat = await startWith(stage, "chat", {
      agent_profile_id: id,
      secrets: { KEPT_ALLOWED: secret, KEPT_OTHER: secret },
    });
    await chat.tryTurn("turn", inText);

    // A server that refuses this change launches the profile as it was.
    await stage.request("misname", saveAgent("kept-dangling", { llm_profile_ref: "kept model" }));
    await stage.request("launch misnamed", conversationWith(stage, "misnamed", { agent_profile_id: dangling }));
  },

  rules: [
    noServerError("launch misnamed"),
    rule({
      name: "profile-model",
      promise:
        "A conversation from an agent profile calls the model of its LLM profile with its key, and records the profile",
      symptom: "A conversation from an agent profile did not use the profile's model and key, or record the profile",
      severity: "high",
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
      symptom: "A conversation got a secret that its agent profile does not name, or lacked its prompt or secrets",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("turn", "KEPT_ALLOWED", "KEPT_ALLOWED KEPT_OTHER", { kind: "model-call" })],
      check: (record) =>
        eachCall(record, "turn", (call) => {
          const { value, at } = record.modelRequest(call);
          const found = [SUFFIX, "KEPT_ALLOWED", "KEPT_OTHER"].filter((text) => value.system.includes(text));
          return equal("in the system prompt", { value: found, at }, [SUFFIX, "KEPT_ALLOWED"]);
        }),
    }),
    rule({
      name: "other-model",
      promise: "A launch of an agent profile can name another LLM profile, which the conversation then has and records",
      symptom: "A launch of an agent profile did not use or record the other LLM profile that it named",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("launch with other model", "{{nonce:model/other}}", "{{nonce:model/profile}}")],
      check: (record) =>
        repliesAre(record, {
          "launch with other model": {
            "agent.llm.model": `openai/${cueOf(record, "other:model")}`,
            "launched_agent_profile.llm_profile_ref": "kept-other",
          },
        }),
    }),
    rule({
      name: "refuses",
      promise: "The launch of an agent profile gets 404 for an unknown id, and 422 for a reference to a missing thing",
      symptom: "A launch of an unknown agent profile, or of one with a missing reference, got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("launch dangling", 201), edit.status("launch unknown", 500)],
      check: (record) => repliesAre(record, { "launch dangling": 422, "launch unknown": 404, "chat:create": 201 }),
    }),
    rule({
      name: "misnamed-reference",
      promise:
        "The launch of an agent profile gets 422 if it refers to an LLM profile by a name that no profile can have",
      symptom: "A launch of an agent profile that refers to an LLM profile by an impossible name did not get 422",
      severity: "low",
      status: "proposed",
      goodCase: edit.status("launch misnamed", 422),
      check: (record) => repliesAre(record, { "launch misnamed": 422, "chat:create": 201 }),
    }),
  ],
});
