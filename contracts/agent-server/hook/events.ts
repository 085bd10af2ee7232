import { all, edit, equal, proof, rule, type Scenario, unobserved } from "../../kit/index.ts";
import { inText, thinking } from "../answers.ts";
import { fileHas } from "../checks.ts";
import { cueOf, history } from "../history.ts";
import { FOLDER, fits, mark, modelGets, modelGot } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import { creationField } from "../surface.ts";
import { answering, commands, hookEvents, idOf, linesOf, startWithHooks } from "./hooks.ts";

const THOUGHT = 'naïve "東京" $(false)';
const KEEP_INPUT = 'cat >> inputs; printf "\\n" >> inputs';
const KEEP_VARIABLES = [
  'echo "$OPENHANDS_EVENT_TYPE $OPENHANDS_TOOL_NAME $OPENHANDS_SESSION_ID $OPENHANDS_PROJECT_DIR" > variables',
  "env | grep -o -e ^OH_SECRET_KEY -e ^OH_SESSION_API_KEYS -e ^OPENHANDS_TOOL_NAME > names",
].join("; ");
const DENY_FIRST_STOP = `test -e denied && exit 0; : > denied; echo '${mark("the stop hook")}' >&2; exit 2`;
const ON_START = answering({ additionalContext: mark("the start hook") });
const ON_PROMPT = answering({ additionalContext: mark("the prompt hook") });

const MATCHING = ["think", "", "finish|think", "/th.nk/", "th.*"];
const NOT_MATCHING = ["thin", "Think", "finish", "/hink/", "h.*", "think("];
const BY_MATCHER = [...NOT_MATCHING, ...MATCHING].map((matcher) =>
  commands([`echo '<${matcher}>' >> matched`], matcher),
);

const HOOKS = {
  session_start: [commands([KEEP_INPUT, ON_START])],
  user_prompt_submit: [commands([KEEP_INPUT, ON_PROMPT])],
  pre_tool_use: [commands([KEEP_INPUT, KEEP_VARIABLES]), ...BY_MATCHER],
  post_tool_use: [commands([KEEP_INPUT]), { hooks: [{ command: "echo ran > background", async: true }] }],
  stop: [commands([KEEP_INPUT, DENY_FIRST_STOP])],
  session_end: [commands([KEEP_INPUT, "echo ended > ended"])],
};

export const hookEventsScenario: Scenario = realScenario({
  id: "HOOK-EVENTS-001",
  title: "Each hook runs at its event, with that event's data",
  scope: "Command hooks for all six events, in one turn with one tool call. The stop hook denies the first stop.",

  async drive(stage) {
    const chat = await startWithHooks(stage, HOOKS);
    const cue = await chat.ask("turn", thinking(THOUGHT), inText, inText);
    await chat.settle("turn", cue, { calls: 3, patient: true });
    await chat.history("saved");
    await stage.untilFile("background", `${chat.workspace}/background`);
    await chat.delete("delete");
    await stage.untilFile("ended", `${chat.workspace}/ended`);
    for (const name of ["inputs", "variables", "names", "matched"]) await chat.file(name);
  },

  rules: [
    rule({
      name: "inputs",
      promise: "Each hook of a conversation runs once for each of its events, in order, and reads the event as JSON",
      symptom: "A hook did not run once and in order for each of its events, or got the wrong input",
      severity: "high",
      basis: "docs",
      judges: [creationField("hook_config")],
      wrongCases: [edit.replace("inputs", "PostToolUse", "PreToolUse"), edit.replace("inputs", "東京", "??")],
      check(record) {
        const { value: lines, at } = linesOf(record, "inputs");
        const inputs = lines.map((line) => record.parse(line, Anything, at).value);
        const session = { session_id: idOf(record, "chat"), working_dir: FOLDER };
        const tool = { ...session, tool_name: "think", tool_input: { thought: THOUGHT } };
        const stop = { ...session, event_type: "Stop", metadata: { reason: "agent_finished" } };
        const message = `${cueOf(record, "turn")} naïve "東京" 🧪\n\\`;
        return fits("the hooks' inputs", { value: inputs, at }, [
          { ...session, event_type: "SessionStart", tool_name: null },
          { ...session, event_type: "UserPromptSubmit", message },
          { ...tool, event_type: "PreToolUse", tool_response: null },
          { ...tool, event_type: "PostToolUse", tool_response: { is_error: false } },
          stop,
          stop,
          { ...session, event_type: "SessionEnd" },
        ]);
      },
    }),
    rule({
      name: "variables",
      promise: "A hook's variables name the event, the tool, the conversation and the workspace",
      symptom: "A hook's variables did not name the right event, tool, conversation or workspace",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("variables", "think", "")],
      check: (record) =>
        fits("the variables", record.found("variables"), `PreToolUse think ${idOf(record, "chat")} ${FOLDER}\n`),
    }),
    rule({
      name: "no-server-keys",
      promise: "A hook's variables hold neither the server's session keys nor its storage key",
      symptom: "A hook could read the server's session keys or storage key in its environment",
      severity: "critical",
      wrongCases: [edit.text("names", "OH_SECRET_KEY\nOPENHANDS_TOOL_NAME\n")],
      check(record) {
        const { value: names, at } = linesOf(record, "names");
        const keys = names.filter((name) => name.startsWith("OH_"));
        return all(
          equal("as the keys among a hook's variables", { value: keys, at }, []),
          proof("another variable of the hook", names.includes("OPENHANDS_TOOL_NAME")),
        );
      },
    }),
    rule({
      name: "matchers",
      promise: "A tool hook runs only if its matcher is empty, the tool's name, or a pattern for the whole name",
      symptom: "A tool hook ran for a tool that its matcher does not fit, or not for one that it fits",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("matched", "<think>", "<thin>\n<think>"), edit.replace("matched", "</th.nk/>", "")],
      check: (record) => fileHas(record, "matched", MATCHING.map((matcher) => `<${matcher}>\n`).join("")),
    }),
    rule({
      name: "reported",
      promise: "The history reports each run of a stop hook, with its command, exit code, output and verdict",
      symptom: "The history lacked a run of a stop hook, or had the wrong command, exit code, output or verdict",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("saved", '"blocked":true', '"blocked":false')],
      check(record) {
        const { value, at } = hookEvents(record, "saved");
        const stops = value.filter((event) => event.hook_event_type === "Stop");
        const allowed = { source: "hook", success: true, blocked: false, exit_code: 0, stdout: "", stderr: "" };
        const denied = { success: false, blocked: true, exit_code: 2, stderr: `${mark("the stop hook")}\n` };
        return fits("the stop hooks' events", { value: stops, at }, [
          { ...allowed, hook_command: KEEP_INPUT },
          { ...denied, hook_command: DENY_FIRST_STOP },
          { ...allowed, hook_command: KEEP_INPUT },
          { ...allowed, hook_command: DENY_FIRST_STOP },
        ]);
      },
    }),
    rule({
      name: "reports-tool",
      promise: "The history's report of a hook before or after a tool names that tool and its action",
      symptom: "The history's report of a tool hook did not name the tool or its action",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.replace("saved", '"action_id":"', '"action_id":"other')],
      check(record) {
        const action = history(record, "saved").events.find(({ event }) => event.kind === "ActionEvent");
        const { value, at } = hookEvents(record, "saved");
        const reports = value.filter((event) => event.hook_command === KEEP_INPUT && event.tool_name);
        const tool = { tool_name: "think", action_id: action?.event.id ?? unobserved("the action") };
        return fits("the tool hooks' events", { value: reports, at }, [
          { ...tool, hook_event_type: "PreToolUse" },
          { ...tool, hook_event_type: "PostToolUse" },
        ]);
      },
    }),
    rule({
      name: "tells-model",
      promise: "The model gets a prompt hook's added context, and is called again with the reason of a denied stop",
      symptom: "The model did not get a hook's added context, or the reason for which a hook denied its stop",
      severity: "medium",
      basis: "docs",
      wrongCases: [modelGets("turn", "the prompt hook"), modelGets("turn", "the stop hook")],
      check: (record) => modelGot(record, "turn", ["the prompt hook", "the stop hook"]),
    }),
    rule({
      name: "start-context",
      promise: "The model gets the context that a session start hook adds",
      symptom: "The model did not get the context that a session start hook added",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      wrongCases: [{ release: "1.57.0" }, modelGets("turn", "the start hook")],
      check: (record) => modelGot(record, "turn", ["the start hook"]),
    }),
  ],
});
