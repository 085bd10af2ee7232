import { all, each, edit, type Finding, type Observed, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { type Answer, always, inText } from "../answers.ts";
import { chatStatusIs, didNotRun, fileHas, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, type Chat } from "../client.ts";
import { mark, modelGets, modelGot } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { answering, commands, startWithHooks } from "./hooks.ts";

/** What the guard does about the action that writes the file of each name. */
const BLOCKING = {
  "exit-2": `echo '${mark("exit-2")}' >&2; exit 2`,
  denied: answering({ decision: "DENY", reason: mark("denied") }),
  halted: answering({ continue: false, reason: mark("halted") }),
};
const PASSING = {
  allowed: answering({ decision: "allow" }),
  "exit-1": "exit 1",
  "not-json": "echo '{deny'",
  "no-program": "./absent-program",
};
/** The byte 351 is "é" in Latin-1, and is not valid UTF-8. */
const VERDICTS = { ...BLOCKING, ...PASSING, "latin-1": "printf 'refus\\351' >&2; exit 2" };
const CASES = Object.entries(VERDICTS).map(([name, command]) => `*/${name}.txt*) ${command};;`);
const GUARD = `case "$(cat)" in ${CASES.join(" ")} esac`;
const TOOLS = ["file_editor"];

/** One answer of the model, with an action for each file. */
function writing(chat: Chat, [first = "", ...rest]: readonly string[]): Answer {
  const call = (name: string): { name: string; arguments: string } => ({
    name: "file_editor",
    arguments: JSON.stringify({ command: "create", path: `${chat.workspace}/${name}.txt`, file_text: "written" }),
  });
  return always({ kind: "tool", ...call(first), more: rest.map(call) });
}

async function readFiles(chat: Chat, names: readonly string[], suffix = ""): Promise<void> {
  for (const name of names) await chat.file(`${name}.txt`, `${name}${suffix}`);
}

function wereBlocked(record: Observed, labels: readonly string[], allowed: string): Finding {
  return all(
    each(labels, (label) => didNotRun(record, label, `the action "${label}"`)),
    () => wasWritten(record, allowed),
  );
}

async function guardByCommand(stage: Stage): Promise<void> {
  const hooks = { pre_tool_use: [commands([GUARD, "printf x >> second-hook"], "file_editor")] };
  const chat = await startWithHooks(stage, hooks, { tools: TOOLS });
  await chat.turn("turn", writing(chat, Object.keys({ ...BLOCKING, ...PASSING })), inText);
  await chat.file("second-hook");
  await chat.turn("bytes", writing(chat, ["latin-1"]), inText);
  await readFiles(chat, Object.keys(VERDICTS));
}

async function guardAndConsent(stage: Stage): Promise<void> {
  const setup = { name: "careful", tools: TOOLS, settings: { confirmation_policy: ALWAYS_CONFIRM } };
  const chat = await startWithHooks(stage, { pre_tool_use: [commands([GUARD])] }, setup);
  const cue = await chat.ask("ask", writing(chat, ["allowed", "denied"]), inText);
  await chat.settle("ask", cue);
  await readFiles(chat, ["allowed"], " before consent");
  await chat.act("consent", "events/respond_to_confirmation", { accept: true });
  await chat.settle("consent", cue, { calls: 2 });
  await readFiles(chat, ["allowed", "denied"], " after consent");
}

/** The model judges two actions: it denies the first, and allows the second. */
async function guardByModel(stage: Stage, type: "prompt" | "agent"): Promise<void> {
  const policy = `policy-${stage.nonce(type)}`;
  const verdicts = [{ decision: "deny", reason: mark(type) }, { decision: "allow" }];
  const replies = verdicts.map((verdict) => inText(`My verdict: ${JSON.stringify(verdict)}`));
  await stage.script(`${type} policy`, policy, replies);
  const hook = type === "prompt" ? { type, prompt: policy } : { type, system_prompt: policy };
  const chat = await startWithHooks(stage, { pre_tool_use: [{ hooks: [hook] }] }, { name: type, tools: TOOLS });
  await chat.turn(`${type} turn`, writing(chat, ["denied", "allowed"]), inText);
  await readFiles(chat, ["denied", "allowed"], ` by ${type} hook`);
}

export const hookGuard: Scenario = realScenario({
  id: "HOOK-GUARD-001",
  title: "A hook before a tool decides whether the action runs",
  scope: "Each way to block or to pass, with a command, a prompt and an agent as the hook, and under a consent policy.",

  async drive(stage) {
    await guardByCommand(stage);
    await guardAndConsent(stage);
    await guardByModel(stage, "prompt");
    await guardByModel(stage, "agent");
  },

  rules: [
    rule({
      name: "blocks",
      promise: "An action does not run if its hook exits with 2, denies it, or answers `continue: false`",
      symptom: "An action ran though a hook had blocked it",
      severity: "critical",
      basis: "docs",
      wrongCases: Object.keys(BLOCKING).map((name) => edit.text(name, "written")),
      check: (record) => wereBlocked(record, Object.keys(BLOCKING), "allowed"),
    }),
    rule({
      name: "passes",
      promise: "An action runs if its hook allows it, prints no verdict, or fails with an exit code other than 2",
      symptom: "An action did not run though no hook had blocked it",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("exit-1", null)],
      check: (record) => each(Object.keys(PASSING), (name) => fileHas(record, name, "written")),
    }),
    rule({
      name: "gives-reason",
      promise: "The model gets the reason for which a hook blocked an action",
      symptom: "The model was not told why a hook had blocked an action",
      severity: "medium",
      basis: "docs",
      wrongCases: [modelGets("turn", "exit-2")],
      check: (record) => modelGot(record, "turn", Object.keys(BLOCKING)),
    }),
    rule({
      name: "stops-at-block",
      promise: "A later hook runs only for the actions that no earlier hook has blocked",
      symptom: "A later hook ran for an action that was already blocked, or did not run for an allowed one",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.text("second-hook", "xxxxxxx")],
      check: (record) => fileHas(record, "second-hook", "x".repeat(Object.keys(PASSING).length)),
    }),
    rule({
      name: "blocks-with-any-bytes",
      promise: "An action does not run if its hook exits with 2 and prints bytes that are not UTF-8",
      symptom: "An action ran though a hook had blocked it, when the hook printed bytes that are not UTF-8",
      severity: "critical",
      basis: "docs",
      status: "proposed",
      goodCase: edit.text("latin-1", null),
      check: (record) => wereBlocked(record, ["latin-1"], "allowed"),
    }),
    rule({
      name: "needs-consent-too",
      promise: "Under a confirmation policy, an action that a hook allows still waits for the user's consent",
      symptom: "An action that a hook allowed did not wait for the consent that the policy demands",
      severity: "critical",
      wrongCases: [edit.text("allowed before consent", "written")],
      check: (record) =>
        all(chatStatusIs(record, "ask", "waiting_for_confirmation"), () =>
          wereBlocked(record, ["allowed before consent"], "allowed after consent"),
        ),
    }),
    rule({
      name: "blocks-despite-consent",
      promise: "An action that a hook has blocked does not run when the user accepts it",
      symptom: "An action that a hook had blocked ran once the user accepted it",
      severity: "critical",
      wrongCases: [edit.text("denied after consent", "written")],
      check: (record) => wereBlocked(record, ["denied after consent"], "allowed after consent"),
    }),
    rule({
      name: "model-verdict",
      promise: "An action does not run if a prompt hook or an agent hook denies it, and the model gets the reason",
      symptom: "An action ran though a prompt hook or an agent hook denied it, or the model did not get the reason",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.text("denied by prompt hook", "written"), modelGets("agent turn", "agent")],
      check: (record) =>
        each(["prompt", "agent"], (type) =>
          all(wereBlocked(record, [`denied by ${type} hook`], `allowed by ${type} hook`), () =>
            modelGot(record, `${type} turn`, [type]),
          ),
        ),
    }),
  ],
});
