import { all, each, edit, proof, rule, type Scenario } from "../../kit/index.ts";
import { wasServed } from "../checks.ts";
import { creation, post, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { refusalsAre, repliesFit, replyFits } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { commands, startWithHooks } from "./hooks.ts";

const GUARD = { matcher: "terminal", hooks: [{ command: "./guard é.sh", timeout: 5, async: true, name: "guard" }] };
const NO_HOOKS = { post_tool_use: [], user_prompt_submit: [], session_start: [], session_end: [] };
const DEFAULTS = { type: "command", name: null, prompt: null, tools: [], timeout: 60, max_iterations: 3, async: false };
const LOADED = {
  ...NO_HOOKS,
  pre_tool_use: [{ matcher: "terminal", hooks: [{ ...DEFAULTS, ...GUARD.hooks[0] }] }],
  stop: [{ matcher: "*", hooks: [{ ...DEFAULTS, command: "true" }] }],
};
const ON_STOP = [{ hooks: [{ command: "true" }] }];

/** The text of `.openhands/hooks.json`, by the name of its project. */
const USABLE = {
  plain: JSON.stringify({ pre_tool_use: [GUARD], stop: ON_STOP }),
  "wrapped é": JSON.stringify({ hooks: { PreToolUse: [GUARD], Stop: ON_STOP } }),
};
const UNUSABLE = {
  empty: "{}",
  "not JSON": '{"stop": [',
  "unknown event": JSON.stringify({ OnLunch: ON_STOP }),
};

const INVALID_HOOKS = {
  "create with an unknown event": { OnLunch: ON_STOP },
  "create with an event twice": { Stop: ON_STOP, stop: ON_STOP },
  "create with no command": { stop: [{ hooks: [{ type: "command" }] }] },
  "create with no prompt": { stop: [{ hooks: [{ type: "prompt" }] }] },
};
const IN_A_LIST = "create with a list of hooks";

export const hookConfig: Scenario = realScenario({
  id: "HOOK-CONFIG-001",
  title: "The server reads a project's hooks, and refuses hooks that it cannot run",
  scope: "Both formats of hooks.json, files that are of no use, and invalid hooks at creation. No hook runs.",

  async drive(stage) {
    const folder = workspaceOf(stage, "projects");
    const projects = Object.entries({ ...USABLE, ...UNUSABLE });
    const files = projects.map(([name, text]) => [`${name}/.openhands/hooks.json`, text]);
    await writeFiles(stage, folder, Object.fromEntries(files));
    for (const name of [...projects.map(([name]) => name), "no file"]) {
      await stage.request(name, post("/api/hooks", { project_dir: `${folder}/${name}` }));
    }
    await stage.request("no project", post("/api/hooks"));

    await startWithHooks(stage, { stop: [commands(["true"])] });
    for (const [name, hooks] of Object.entries({ ...INVALID_HOOKS, [IN_A_LIST]: { hooks: ON_STOP } })) {
      await stage.request(name, await creation(stage, { name, settings: { hook_config: hooks } }));
    }
  },

  rules: [
    rule({
      name: "reads-project",
      promise: "POST /api/hooks gives the hooks in a project's hooks.json, in either format, with their defaults",
      symptom: "POST /api/hooks did not give the hooks in a project's hooks.json with their defaults",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("plain", "hook_config.stop", []), edit.field("wrapped é", "hook_config", null)],
      check: (record) => each(Object.keys(USABLE), (name) => replyFits(record, name, { hook_config: LOADED })),
    }),
    rule({
      name: "no-usable-file",
      promise: "POST /api/hooks gives no hooks for a project whose hooks.json is absent, empty or invalid",
      symptom: "POST /api/hooks did not answer with no hooks for an absent, empty or invalid hooks.json",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("not JSON", 500), edit.field("empty", "hook_config", NO_HOOKS)],
      check(record) {
        const labels = [...Object.keys(UNUSABLE), "no file", "no project"];
        return all(repliesFit(record, Object.fromEntries(labels.map((label) => [label, { hook_config: null }]))), () =>
          proof("the hooks of another project", wasServed(record, "plain", "guard")),
        );
      },
    }),
    rule({
      name: "refuses-invalid",
      promise: "A conversation with an unknown or repeated hook event, or a hook with nothing to run, gets 422",
      symptom: "A creation with an invalid hook configuration did not get 422",
      severity: "low",
      wrongCases: [edit.status("create with an unknown event", 201)],
      check(record) {
        const statuses = Object.fromEntries(Object.keys(INVALID_HOOKS).map((label) => [label, 422]));
        return refusalsAre(record, statuses, ["plain", "guard"]);
      },
    }),
    rule({
      name: "refuses-list",
      promise: "A conversation whose hook_config has a list under `hooks` gets 422",
      symptom: "A creation whose hook_config had a list under `hooks` did not get 422",
      severity: "low",
      status: "proposed",
      goodCase: edit.status(IN_A_LIST, 422),
      check: (record) => refusalsAre(record, { [IN_A_LIST]: 422 }, ["plain", "guard"]),
    }),
    noServerError(IN_A_LIST),
  ],
});
