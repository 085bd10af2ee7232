import { all, edit, equal, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatStatusIs, fileHas } from "../checks.ts";
import { noLeak } from "../common/rules.ts";
import { fits } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { marker, noSecretIn, places, printedMark, showMarks, staticSecret } from "../secret/markers.ts";
import { commands, hookEvents, startWithHooks } from "./hooks.ts";

const HANGING = { command: "sleep 60 & echo $! > child; wait", timeout: 1 };
const FLOODING = { command: "head -c 300000 /dev/zero | tr '\\0' x" };
const LONGEST_OUTPUT = 50_000;
/** A process that has ended has no command line, even before its parent has collected it. */
const END_CHILD = `if grep -q sleep "/proc/$(cat child)/cmdline"; then echo running; kill "$(cat child)"; else echo ended; fi > child-state`;

async function hangAndFlood(stage: Stage): Promise<void> {
  const chat = await startWithHooks(stage, { user_prompt_submit: [{ hooks: [HANGING, FLOODING] }] });
  await chat.tryTurn("turn", inText);
  await chat.history("saved");
  await chat.shell(END_CHILD);
  await chat.file("child");
  await chat.file("child-state");
}

async function printSecret(stage: Stage): Promise<void> {
  const secret = marker(stage, "token");
  const hooks = { session_start: [commands([`echo "${printedMark("printed")} $(cat .env)"`])] };
  const setup = { name: "secretive", settings: { secrets: { TOKEN: staticSecret(secret) } } };
  const chat = await startWithHooks(stage, hooks, setup);
  await chat.shell(`echo ${secret} > .env`);
  await chat.note("note");
  await chat.history("secret history");
}

export const hookFaults: Scenario = realScenario({
  id: "HOOK-FAULT-001",
  title: "A hook that hangs, floods or prints a secret harms nothing else",
  scope: "A hook past its timeout of 1 s, 300 kB of output, and a secret in a file.",

  async drive(stage) {
    await printSecret(stage);
    await hangAndFlood(stage);
  },

  rules: [
    rule({
      name: "times-out",
      promise: "A hook that outlasts its timeout is reported as failed, and the next hook and the turn go on",
      symptom: "A hook that timed out was not reported as failed, or held up the next hook or the turn",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("saved", '"exit_code":-1', '"exit_code":0')],
      check: (record) =>
        all(
          chatStatusIs(record, "turn", "finished"),
          fits("the hooks' events", hookEvents(record, "saved"), [
            { hook_command: HANGING.command, success: false, blocked: false, exit_code: -1 },
            { hook_command: FLOODING.command, success: true, exit_code: 0 },
          ]),
        ),
    }),
    rule({
      name: "cuts-output",
      promise: "The history keeps 50,000 characters of a hook's longer output",
      symptom: "The history did not keep exactly 50,000 characters of a hook's longer output",
      severity: "low",
      wrongCases: [edit.replace("saved", "x".repeat(100), "x".repeat(600))],
      check(record) {
        const { value, at } = hookEvents(record, "saved");
        return equal("the output's length", { value: String(value.at(-1)?.stdout).length, at }, LONGEST_OUTPUT);
      },
    }),
    rule({
      name: "ends-children",
      promise: "When a hook's timeout runs out, the programs that the hook has started are ended too",
      symptom: "A program that a hook had started kept running after the hook timed out",
      severity: "medium",
      status: "proposed",
      goodCase: edit.text("child-state", "ended\n"),
      check: (record) =>
        all(
          fileHas(record, "child-state", "ended\n"),
          proof("a child of the hook", Boolean(record.found("child").value)),
        ),
    }),
    rule({
      name: "masks-secret",
      promise: "A conversation's secret in a hook's output is masked in the history",
      symptom: "A secret in a hook's output was not masked in the history",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("secret history", "marker-token-{{nonce:token}}", "<secret-hidden>"),
      check(record) {
        const replies = places(record, "reply");
        return all(noSecretIn(replies), showMarks(replies, "the history", ["printed-42"]));
      },
    }),
    noLeak("secret history", "shell"),
  ],
});
