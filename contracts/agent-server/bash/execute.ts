import { broken, each, edit, HOLDS, rule, type Scenario } from "../../kit/index.ts";
import { type Scope, SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { askSideBySide, FOLDER, same, type Table, tableRule } from "../file/table.ts";
import { BashEvent, execute, executing, resultOf, waitingFor } from "./commands.ts";

function output(exitCode: number, stdout: string | null, stderr: string | null = null): Record<string, unknown> {
  return { kind: "BashOutput", order: 0, exit_code: exitCode, stdout, stderr };
}

/** Says only whether each variable is set. The last one is no key, and shows that variables do reach a command. */
const VARIABLES = ["OH_SECRET_KEY", "OH_SESSION_API_KEYS_0", "OH_SESSION_API_KEYS_1", "OH_CONVERSATIONS_PATH"];
const NAME_SET_VARIABLES = `for name in ${VARIABLES.join(" ")}; do printenv $name > /dev/null && echo $name; done`;

/** Each character has three bytes, so a read of any power of two ends inside a character. */
const WIDE_TEXT = "東".repeat(10_000);

const TABLES: readonly Table[] = [
  {
    name: "exact-result",
    promise: "An executed command's result has its exit code, and its output and error output apart and unchanged",
    symptom: "A bash command's result had the wrong exit code, output or error output",
    severity: "high",
    wrongCases: [edit.field("both", "exit_code", 0), edit.field("both", "stdout", "out")],
    cases: {
      both: {
        ask: executing("printf ' out\\r\\n\\n'; printf err >&2; exit 3"),
        fields: output(3, " out\r\n\n", "err"),
      },
      silent: { ask: executing("true"), fields: output(0, null) },
      unicode: { ask: executing("printf '%s' 'naïve \"東京\" 🧪'"), fields: output(0, 'naïve "東京" 🧪') },
      "not text": { ask: executing("printf 'a\\377b\\000c'"), fields: output(0, "a\uFFFDb\0c") },
      killed: { ask: executing("kill -KILL $$"), fields: output(-9, null) },
    },
  },
  {
    name: "runs-in-cwd",
    promise:
      "A command runs in the folder that its request names, and fails without running if there is no such folder",
    symptom: "A bash command did not run in the folder that it named, or ran though that folder was missing",
    severity: "high",
    wrongCases: [edit.field("no folder", "exit_code", 0), edit.field("in folder", "stdout", "/\n")],
    cases: {
      "in folder": {
        ask: (place) => executing("pwd", { cwd: `${place.folder}/a földer` })(place),
        fields: output(0, `${FOLDER}/a földer\n`),
      },
      "no folder": {
        ask: (place) => executing("echo ran", { cwd: `${place.folder}/missing` })(place),
        fields: { order: 0, exit_code: -1, stdout: null },
      },
    },
  },
  {
    name: "no-keys-in-environment",
    promise: "A command's environment has neither the server's session keys nor its storage key",
    symptom: "A bash command could read the server's session keys or storage key in its environment",
    severity: "critical",
    basis: "safety",
    wrongCases: [edit.field("variables", "stdout", "OH_SESSION_API_KEYS_1\nOH_CONVERSATIONS_PATH\n")],
    cases: { variables: { ask: executing(NAME_SET_VARIABLES), fields: output(0, "OH_CONVERSATIONS_PATH\n") } },
  },
  {
    name: "refuses-bad-request",
    promise: "A request to execute that has no command, or a time-out that is no number, gets 422",
    symptom: "A request to execute with no command or a bad time-out did not get 422",
    severity: "low",
    wrongCases: [edit.status("no command", 200)],
    cases: {
      "no command": { ask: executing(undefined), status: 422 },
      "bad time-out": { ask: executing("true", { timeout: "soon" }), status: 422 },
      "good request": { ask: executing("echo ran", { timeout: 60 }), fields: output(0, "ran\n") },
    },
  },
];

/** Both scopes share the code that runs a command, so one of them shows these faults. */
const PROPOSED: readonly Table[] = [
  {
    name: "whole-characters",
    promise: "A command's output of 30 kB in a script such as Japanese arrives with every character intact",
    symptom: "Characters that are not ASCII were damaged in a bash command's long output",
    severity: "medium",
    status: "proposed",
    goodCase: edit.field("wide text", "stdout", WIDE_TEXT),
    cases: { "wide text": { ask: executing("cat wide.txt"), fields: output(0, WIDE_TEXT) } },
  },
  {
    name: "shell-is-bash",
    promise: "A bash command can use the syntax of bash",
    symptom: "A bash command that used the syntax of bash gave the wrong output",
    severity: "medium",
    status: "proposed",
    goodCase: [edit.field("bash syntax", "stdout", "1 2 3\n")],
    cases: { "bash syntax": { ask: executing("echo {1..3}"), fields: output(0, "1 2 3\n") } },
  },
];

export function execution(scope: Scope): Scenario {
  const tables = scope === SERVER ? [...TABLES, ...PROPOSED] : TABLES;
  return scope.scenario({
    id: `BASH-EXECUTE-${scope.number}`,
    title: `A command that is executed through ${scope.routes} gives its exact result`,
    scope: "Short commands, and then two that each wait for the other.",

    async drive(stage) {
      const place = await scope.open(stage);
      await runLines(stage, "set-up", place.folder, ["mkdir 'a földer'", "printf '東%.0s' $(seq 10000) > wide.txt"]);
      await askSideBySide(stage, place, tables);
      await Promise.all([
        execute(stage, "left", place, `printf left; touch left; ${waitingFor("right")}; printf left`),
        execute(stage, "right", place, `printf right; touch right; ${waitingFor("left")}; printf right`),
      ]);
    },

    rules: [
      ...tables.map(tableRule),
      rule({
        name: "says-why",
        promise: "The result of a command that cannot begin has the reason in its error output",
        symptom: "The result of a bash command that could not begin did not say why",
        severity: "low",
        wrongCases: [edit.field("no folder", "stderr", null)],
        check(record) {
          const { value, at } = record.body("no folder", BashEvent);
          return value.stderr ? HOLDS : broken("an error output for a folder that does not exist", "none", at);
        },
      }),
      rule({
        name: "side-by-side",
        promise: "Two commands can run at the same time, and each result has only its own command's output",
        symptom: "Two bash commands could not run at the same time, or their outputs were mixed",
        severity: "high",
        wrongCases: [edit.field("left", "stdout", "leftright")],
        check: (record) =>
          each(["left", "right"], (label) => {
            const { value, at } = record.body(label, BashEvent);
            const expected = { exit_code: 0, stdout: label.repeat(2), stderr: "" };
            return same(`the result "${label}"`, { value: resultOf([value]), at }, expected);
          }),
      }),
    ],
  });
}
