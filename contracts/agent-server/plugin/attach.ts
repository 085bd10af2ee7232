import { all, edit, equal, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { fileHas, httpStatusIs, wasServed } from "../checks.ts";
import { Chat, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { commands } from "../hook/hooks.ts";
import { offeredTools } from "../mcp/servers.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { marksOf, modelGets, modelGot, reference } from "./checks.ts";
import { type Files, pluginFiles, under, withPassword } from "./sources.ts";
import { say } from "./turns.ts";

function withHook(files: Files): Files {
  return { ...files, "hooks/hooks.json": JSON.stringify({ UserPromptSubmit: [commands(["echo plugin >> hooks"])] }) };
}

async function attach(stage: Stage): Promise<void> {
  const commits = [
    { files: under("part", withHook(pluginFiles("remote", "one"))), tag: "v1" },
    { files: under("part", pluginFiles("remote", "two")) },
  ];
  const origin = await stage.peer("origin", { kind: "git", commits });
  const tools = await stage.peer("tools", { kind: "mcp", tools: [{ name: "lookup", result: "Nothing" }] });
  const folder = workspaceOf(stage, "plugins");
  await writeFiles(stage, folder, {
    ...under("local", pluginFiles("local", "one")),
    "local/.mcp.json": JSON.stringify({ mcpServers: { tools: { url: tools.url } } }),
    ...under("denied", pluginFiles("denied", "one")),
  });
  const plugins = [
    { source: `${origin.url}/plugins.git`, ref: reference("REF"), repo_path: "part" },
    { source: `${folder}/local` },
    { source: `${folder}/denied` },
  ];
  const chat = await Chat.start(stage, {
    agent: { agent_context: { disabled_skills: ["denied"] } },
    settings: {
      plugins,
      secrets: { REF: { kind: "StaticSecret", value: "v1" } },
      hook_config: { user_prompt_submit: [commands(["echo own >> hooks"])] },
    },
  });
  await say(stage, chat, "triggered", "use-remote /local:go");
  await chat.file("hooks");
  await say(stage, chat, "denied", "use-denied");
  await chat.delete("delete");

  const other = await Chat.start(stage, { name: "other" });
  await say(stage, other, "elsewhere", "use-remote /local:go");
}

async function attachBadly(stage: Stage): Promise<void> {
  const absent = [{ source: workspaceOf(stage, "absent") }];
  const broken = await Chat.start(stage, { name: "broken", settings: { plugins: absent } });
  await stage.request("message with an absent plugin", broken.noteRequest("broken"));

  const commits = [{ files: pluginFiles("private", "one") }];
  const { url } = await stage.peer("locked", { kind: "git", token: "made-up", commits });
  const plugins = [{ source: await withPassword(stage, `${url}/private.git`, "made-up") }];
  const chat = await Chat.start(stage, { name: "private", settings: { plugins } });
  await stage.request("message with a private plugin", chat.noteRequest("private"));
}

export const attachedPlugins: Scenario = realScenario({
  id: "PLUGIN-ATTACH-001",
  title: "A conversation gets the skills, commands, hooks and MCP servers of its plugins",
  scope:
    "Plugins that are named at creation: from a tag, from a folder, from a private repository, and one that is absent.",

  async drive(stage) {
    await attach(stage);
    await attachBadly(stage);
  },

  rules: [
    rule({
      name: "skills-and-commands",
      promise:
        "The model gets just the triggered skills and commands of its own conversation's plugins, at the named ref",
      symptom: "The model did not get exactly the triggered skills and commands of its conversation's plugins",
      severity: "high",
      basis: "docs",
      judges: [creationField("plugins")],
      wrongCases: [modelGets("triggered", "remote one", "remote two")],
      check: (record) =>
        all(
          equal("the texts of", marksOf(record, "triggered"), ["local command", "remote one"]),
          equal("in another conversation the texts of", marksOf(record, "elsewhere"), []),
        ),
    }),
    rule({
      name: "hooks",
      promise: "A plugin's hook runs once for an event, after the conversation's own hook",
      symptom: "A plugin's hook did not run exactly once, after the conversation's own hook",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("hooks", "own\n"), edit.text("hooks", "plugin\nown\n")],
      check: (record) => fileHas(record, "hooks", "own\nplugin\n"),
    }),
    rule({
      name: "mcp-servers",
      promise: "The model is offered the tools of a plugin's MCP server, and a tool to read the plugin's skills",
      symptom: "The model was not offered a plugin's MCP tools, or the tool that reads the plugin's skills",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("triggered", '"lookup"', '"think"', { kind: "model-call" })],
      check: (record) => equal("the tools", offeredTools(record, "triggered"), ["invoke_skill", "lookup"]),
    }),
    rule({
      name: "disabled-skill",
      promise: "A skill in the agent's `disabled_skills` does not reach the model, even if a plugin brings it",
      symptom: "A skill in `disabled_skills` reached the model through a plugin",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: modelGets("denied", "denied one"),
      check: (record) => modelGot(record, "denied", ["remote one"], ["remote one", "denied one"]),
    }),
    rule({
      name: "absent-plugin",
      promise: "A conversation whose plugin cannot be fetched takes a message, or refuses it with 4xx",
      symptom: "A message was neither taken nor refused with 4xx when the conversation's plugin could not be fetched",
      severity: "medium",
      status: "proposed",
      goodCase: edit.status("message with an absent plugin", 400),
      check: (record) =>
        all(httpStatusIs(record, "message with an absent plugin", 200, 400, 404, 409, 422), () =>
          proof("a message that was taken", wasServed(record, "triggered", "success")),
        ),
    }),
    rule({
      name: "private-plugin",
      promise: "A conversation fetches its plugin with the password that the plugin's address has",
      symptom: "A conversation did not fetch its private plugin with the password in the plugin's address",
      severity: "high",
      basis: "docs",
      status: "proposed",
      goodCase: edit.status("message with a private plugin", 200),
      check: (record) =>
        all(httpStatusIs(record, "message with a private plugin", 200), () =>
          proof("a request to the origin", record.visits("locked").length > 0),
        ),
    }),
    noServerError("message with"),
  ],
});
