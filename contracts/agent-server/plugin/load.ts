import { all, edit, equal, type HttpRequest, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { fileHas, httpStatusIs } from "../checks.ts";
import { Chat, NO_SUCH_ID, post, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { commands } from "../hook/hooks.ts";
import { realScenario } from "../real-scenario.ts";
import { onConversation } from "../surface.ts";
import { marksOf, modelGets, modelGot, refusalsAre } from "./checks.ts";
import { marketplaceJson, pluginFiles, under } from "./sources.ts";
import { say } from "./turns.ts";

const NO_CONVERSATION = `/api/conversations/${NO_SUCH_ID}`;
/** The status that each reference to a plugin must get. */
const REFUSED = { "absent@east": 404, "late@north": 404, absent: 404, late: 400, "late@": 400, "gone@east": 400 };

function loading(conversation: string, plugin: string): HttpRequest {
  return post(`${conversation}/load_plugin`, { plugin_ref: plugin });
}

/** Two marketplaces, each with a plugin `late` that has a skill and a hook. */
async function marketplaces(stage: Stage): Promise<object[]> {
  const folder = workspaceOf(stage, "marketplaces");
  const entries = ["late", "gone"].map((name) => ({ name, source: `./${name}` }));
  const names = ["east", "west"];
  for (const name of names) {
    await writeFiles(stage, `${folder}/${name}`, {
      ".plugin/marketplace.json": marketplaceJson(entries),
      ...under("late", pluginFiles("late", name)),
      "late/hooks/hooks.json": JSON.stringify({ UserPromptSubmit: [commands([`echo ${name} >> loaded-hook`])] }),
    });
  }
  return names.map((name) => ({ name, source: `${folder}/${name}` }));
}

export const loadedPlugins: Scenario = realScenario({
  id: "PLUGIN-LOAD-001",
  title: "A plugin that is loaded into a conversation takes effect, and outlasts a restart",
  scope: "One plugin from a registered marketplace, and one from a branch that moves on while the server is down.",
  restarts: true,

  async drive(stage) {
    const first = { files: pluginFiles("branch", "one") };
    const { url } = await stage.peer("origin", { kind: "git", commits: [first] });
    const chat = await Chat.start(stage, {
      agent: { agent_context: { registered_marketplaces: await marketplaces(stage) } },
      settings: {
        plugins: [{ source: `${url}/branch.git`, ref: "main" }],
        hook_config: { user_prompt_submit: [commands(["echo own >> own-hook"])] },
      },
    });
    for (const plugin of Object.keys(REFUSED)) await stage.request(plugin, loading(chat.path, plugin));
    await stage.request("no conversation", loading(NO_CONVERSATION, "late@west"));
    await say(stage, chat, "before", "use-late");
    await stage.request("load", loading(chat.path, "late@west"));
    await say(stage, chat, "after", "use-late");
    await chat.file("loaded-hook");

    await stage.peer("origin", { kind: "git", commits: [first, { files: pluginFiles("branch", "two") }] });
    await stage.restart();
    await say(stage, chat, "restarted", "use-branch /late:go");
    await chat.file("own-hook");
    await chat.file("loaded-hook", "loaded-hook later");
  },

  rules: [
    rule({
      name: "loads",
      promise:
        "The skill and the hook of a plugin take effect once it is loaded from the named marketplace, and not before",
      symptom: "A plugin's skill or hook took no effect after the plugin was loaded, or took effect before",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/load_plugin")],
      wrongCases: [modelGets("after", "late west", "late east"), edit.text("loaded-hook", null)],
      check: (record) =>
        all(
          httpStatusIs(record, "load", 200),
          equal("before the load the texts of", marksOf(record, "before"), []),
          equal("after the load the texts of", marksOf(record, "after"), ["late west"]),
          fileHas(record, "loaded-hook", "west\n"),
        ),
    }),
    rule({
      name: "refuses",
      promise:
        "A load of a plugin gets 404 for an unknown plugin, marketplace or conversation, and 400 for an ambiguous or broken one",
      symptom: "A load of an unknown, ambiguous or broken plugin got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("late", 200), edit.status("gone@east", 500)],
      check: (record) => refusalsAre(record, { ...REFUSED, "no conversation": 404 }, ["load", "success"]),
    }),
    rule({
      name: "keeps-own-hook",
      promise:
        "A conversation's own hook runs once for each message, also after the load of a plugin and after a restart",
      symptom: "A conversation's own hook did not run exactly once for a message after a plugin's load or a restart",
      severity: "high",
      wrongCases: [edit.text("own-hook", "own\nown\n")],
      check: (record) => fileHas(record, "own-hook", "own\nown\nown\n"),
    }),
    rule({
      name: "keeps-command",
      promise: "The command of a loaded plugin still reaches the model after a restart",
      symptom: "After a restart, the command of a loaded plugin no longer reached the model",
      severity: "high",
      wrongCases: [modelGets("restarted", "late command")],
      check: (record) => modelGot(record, "restarted", ["late command"]),
    }),
    rule({
      name: "keeps-loaded-hook",
      promise: "The hook of a loaded plugin still runs after a restart",
      symptom: "After a restart, the hook of a loaded plugin no longer ran",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("loaded-hook later", "west\nwest\n"),
      check: (record) => fileHas(record, "loaded-hook later", "west\nwest\n"),
    }),
    rule({
      name: "keeps-commit",
      promise:
        "After a restart, a conversation has the commit of its plugin that it began with, though the branch has moved on",
      symptom: "After a restart, a conversation did not have the commit of its plugin that it had begun with",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: modelGets("restarted", "branch two", "branch one"),
      check: (record) => modelGot(record, "restarted", ["branch one"], ["branch one", "branch two"]),
    }),
  ],
});
