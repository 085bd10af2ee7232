import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  rule,
  type Scenario,
  shape,
  unobserved,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { Chat, creation, get, post, workspaceOf } from "../client.ts";
import { requestsTo } from "../condense/transcript.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation } from "../schemas.ts";
import { creationField } from "../surface.ts";
import { type Call, resultOf, useTools } from "../tool/calls.ts";
import { newId } from "./ids.ts";
import { sent, shows } from "./shown.ts";

const SETTINGS = {
  tags: { team: 'naïve "東京" 🧪', n0: "", long: "x".repeat(256) },
  max_iterations: 7,
  stuck_detection: false,
  confirmation_policy: { kind: "ConfirmRisky", threshold: "HIGH", confirm_unknown: false },
  security_analyzer: { kind: "LLMSecurityAnalyzer" },
};
const DEFAULTS = {
  tags: {},
  max_iterations: 500,
  stuck_detection: true,
  confirmation_policy: { kind: "NeverConfirm" },
  security_analyzer: null,
  title: null,
  client_tools: [],
  tool_module_qualnames: {},
  "secret_registry.secret_sources": {},
};

const SIDE = { type: "string", enum: ["left", "right"] };
const CLIENT_TOOL = {
  name: "open_side_panel",
  description: "Opens a panel of the client.",
  parameters: { type: "object", properties: { side: SIDE }, required: ["side"] },
};
/** The server does not import the first module by itself. No agent uses the second, so it need not exist. */
const MODULES = { apply_patch: "openhands.tools.apply_patch.definition", unused: "no_such_module" };

const AGENT = {
  kind: undefined,
  include_default_tools: ["FinishTool"],
  agent_context: { system_message_suffix: "own-suffix", skills: [{ name: "taken", content: "own-skill" }] },
};
const ADDITIONS = {
  system_message_suffix_append: " added-suffix\n",
  skills: [
    { name: "taken", content: "rival-skill" },
    { name: "free", content: "added-skill" },
  ],
};

function callsFor(turn: string): Call[] {
  const patch = `*** Begin Patch\n*** Add File: ${turn}-patched\n+text\n*** End Patch`;
  return [
    { name: `${turn} panel`, tool: CLIENT_TOOL.name, args: { side: "left" } },
    { name: `${turn} patch`, tool: "apply_patch", args: { patch } },
  ];
}

const TURNS = ["early", "late"];
const READINGS = ["chat:create", "read", "read after restart"];

const Offered = shape("request with tools", {
  tools: [
    { function: { name: "string", "description?": "string", parameters: { "properties?": { "side?": "any" } } } },
  ],
});

function offersClientTool(record: Observed, turn: string): Finding {
  const call = record.modelCalls().find(({ value }) => value.cue === cueOf(record, turn));
  const { value, at } = record.request(call ?? unobserved(`a model call for "${turn}"`), Offered);
  const tool = value.tools.find(({ function: { name } }) => name === CLIENT_TOOL.name)?.function;
  const found = [tool?.description, tool?.parameters.properties?.side];
  return equal("the client's tool", { value: found, at }, [CLIENT_TOOL.description, SIDE]);
}

export const creationFields: Scenario = realScenario({
  id: "CREATE-FIELDS-001",
  title: "The fields of a creation are shown, reach the model, and survive a restart",
  scope: "One conversation with many optional fields, and one with none.",
  restarts: true,

  async drive(stage) {
    await Chat.start(stage, { name: "plain" });
    const id = newId(stage, "chat");
    const extras = { client_tools: [CLIENT_TOOL], tool_module_qualnames: MODULES, agent_launch_additions: ADDITIONS };
    const settings = { ...SETTINGS, ...extras, conversation_id: id };
    const request = await creation(stage, { tools: ["apply_patch"], agent: AGENT, settings });
    await stage.json("chat:create", request, 201, Conversation);
    const chat = new Chat(stage, id, workspaceOf(stage, "chat"));
    await useTools(chat, "early", callsFor("early"));
    await stage.request("read", get(chat.path));

    await stage.restart();
    await stage.request(
      "repeat",
      post(request.path, { ...JSON.parse(String(request.body)), tags: {}, max_iterations: 1 }),
    );
    await useTools(chat, "late", callsFor("late"));
    await stage.request("read after restart", get(chat.path));
    for (const turn of TURNS) await chat.file(`${turn}-patched`);
  },

  rules: [
    rule({
      name: "defaults",
      promise: "A conversation that is created with no optional field has the documented default of each",
      symptom: "A conversation that was created with no optional field did not have the documented defaults",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("plain:create", "stuck_detection", false)],
      check: (record) => shows(record, "plain:create", DEFAULTS),
    }),
    rule({
      name: "keeps-settings",
      promise: "A conversation shows the tags, limits, policy and analyzer of its creation, also after a restart",
      symptom: "A conversation lost the tags, limits, policy or analyzer of its creation",
      severity: "high",
      basis: "docs",
      judges: [creationField("tags")],
      wrongCases: [edit.field("read after restart", "tags", {}), edit.field("read", "max_iterations", 500)],
      check: (record) => each(READINGS, (label) => shows(record, label, SETTINGS)),
    }),
    rule({
      name: "repeat-after-restart",
      promise:
        "After a restart, a creation with the id of a stored conversation gets 200 and that conversation as it was",
      symptom: "After a restart, a creation with a stored conversation's id did not return that conversation unchanged",
      severity: "high",
      basis: "docs",
      judges: [creationField("conversation_id")],
      wrongCases: [edit.status("repeat", 201), edit.field("repeat", "tags", {})],
      check: (record) =>
        all(httpStatusIs(record, "repeat", 200), () =>
          shows(record, "repeat", {
            ...SETTINGS,
            id: sent(record, "repeat", "conversation_id"),
            execution_status: "finished",
          }),
        ),
    }),
    rule({
      name: "offers-agents-tools",
      promise: "The model is offered exactly the agent's tools and the client's, also after a restart",
      symptom: "The model was not offered exactly the agent's tools and the client's",
      severity: "high",
      basis: "docs",
      judges: [creationField("agent")],
      wrongCases: [edit.remove("late", "tools.0")],
      check: (record) =>
        each(
          TURNS.flatMap((turn) => requestsTo(record, turn)),
          ({ value, at }) =>
            equal("the tools", { value: [...value.tools].sort(), at }, ["apply_patch", "finish", CLIENT_TOOL.name]),
        ),
    }),
    rule({
      name: "client-tool-works",
      promise:
        "A client's tool reaches the model with its description and schema, and its call is acknowledged, also after a restart",
      symptom: "A client's tool did not reach the model as it was defined, or its call was not acknowledged",
      severity: "high",
      basis: "docs",
      judges: [creationField("client_tools")],
      wrongCases: [edit.replace("late", '"right"', '"up"'), edit.field("read", "client_tools", [])],
      check: (record) =>
        all(
          each(TURNS, (turn) => {
            const { value, at } = resultOf(record, turn, `${turn} panel`);
            return all(offersClientTool(record, turn), equal("is_error", { value: value.is_error, at }, false));
          }),
          each(READINGS, (label) => shows(record, label, { client_tools: [{ ...CLIENT_TOOL, annotations: null }] })),
        ),
    }),
    rule({
      name: "imports-tool-modules",
      promise:
        "A tool from a module in `tool_module_qualnames` works, also after a restart, and an unused missing module harms nothing",
      symptom: "A tool from `tool_module_qualnames` did not work, or an unused missing module caused a failure",
      severity: "medium",
      basis: "docs",
      judges: [creationField("tool_module_qualnames")],
      wrongCases: [edit.text("late-patched", null), edit.field("read", "tool_module_qualnames", {})],
      check: (record) =>
        all(
          each(TURNS, (turn) => equal("the patched file", record.found(`${turn}-patched`), "text", "text\n")),
          each(READINGS, (label) => shows(record, label, { tool_module_qualnames: MODULES })),
        ),
    }),
    rule({
      name: "adds-to-prompt",
      promise:
        "Launch additions join the agent's own suffix and skills in the system prompt once, and replace none of them",
      symptom: "Launch additions were missing or repeated in the system prompt, or replaced the agent's own text",
      severity: "medium",
      basis: "docs",
      judges: [creationField("agent_launch_additions")],
      wrongCases: [edit.replace("early", "own-skill", "rival-skill"), edit.replace("late", "added-suffix", "")],
      check: (record) =>
        each(
          TURNS.flatMap((turn) => requestsTo(record, turn)),
          ({ value: { system }, at }) =>
            all(
              equal("the suffixes", { value: system.match(/\w+-suffix/g), at }, ["own-suffix", "added-suffix"]),
              equal("the skills", { value: system.match(/(own|added|rival)-skill/g), at }, [
                "own-skill",
                "added-skill",
              ]),
            ),
        ),
    }),
  ],
});
