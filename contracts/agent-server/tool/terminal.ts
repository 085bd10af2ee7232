/**
 * The server's terminal uses tmux if the machine has it, and else a plain subprocess.
 * A rule on which the two differ is only in the scenario that asks for the subprocess, which every machine has.
 */
import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  type Rule,
  rule,
  type Scenario,
  shape,
} from "../../kit/index.ts";
import { fileHas, wasWritten } from "../checks.ts";
import { get } from "../client.ts";
import { requestTo } from "../condense/transcript.ts";
import { realScenario } from "../real-scenario.ts";
import { resultOf } from "./calls.ts";
import { command, LONG, MAX_OUTPUT, outcomeOf, PASTE_CODES, TEXT, useTerminal, WAITING } from "./terminal-calls.ts";

const HISTORY = "turn history";
const REPLACEMENT_CHARACTER = "\ufffd";

const Stored = shape("stored conversation", { persistence_dir: "string" });

function gave(record: Observed, name: string, output: string, exit = 0): Finding {
  return equal(`from the command "${name}"`, outcomeOf(record, name), { output, exit });
}

function endsWithLine(record: Observed, name: string, line: string): Finding {
  const { value, at } = outcomeOf(record, name);
  const found = { lastLine: value.output.split("\n").at(-1), exit: value.exit };
  return equal(`from the command "${name}"`, { value: found, at }, { lastLine: line, exit: 0 });
}

function isRefused(record: Observed, name: string): Finding {
  const { value, at } = resultOf(record, "turn", name);
  return equal(`for "${name}" is_error`, { value: value.is_error, at }, true);
}

const OF_ANY_TERMINAL: readonly Rule[] = [
  rule({
    name: "output",
    promise: "The terminal gives a command's output, its error output and its exit code, also for a here-document",
    symptom: "The terminal gave a command's output, error output or exit code wrongly",
    severity: "high",
    basis: "docs",
    wrongCases: [edit.replace(HISTORY, "indented\\nerror", "indented"), edit.replace(HISTORY, '_code":3', '_code":0')],
    check: (record) =>
      all(gave(record, "first", `${TEXT}\nerror`, 3), endsWithLine(record, "here document", "one $KEPT+  two+")),
  }),
  rule({
    name: "tells-model",
    promise: "The model gets a command's output and its exit code",
    symptom: "The model did not get a terminal command's output or exit code",
    severity: "high",
    wrongCases: [edit.replace("turn", "exit code 3", "exit code 0")],
    check(record) {
      const { value: request, at } = requestTo(record, "turn", 1);
      const result = request.messages.find(({ role }) => role === "tool")?.text ?? "";
      const facts = [TEXT, "exit code 3"];
      return equal("in the command's result", { value: facts.filter((fact) => result.includes(fact)), at }, facts);
    },
  }),
  rule({
    name: "keeps-session",
    promise: "A command has the variables of the tool's `env`, and the folder and variables that earlier commands left",
    symptom: "A terminal command lacked the tool's `env`, or the folder or variables that earlier commands left",
    severity: "high",
    basis: "docs",
    wrongCases: [edit.replace(HISTORY, "given value in", "given in")],
    check: (record) => gave(record, "second", "given value in inner"),
  }),
  rule({
    name: "resets",
    promise:
      "After `reset`, a command runs in the workspace, with the tool's `env` and no variable of earlier commands",
    symptom: "After `reset`, the terminal had the wrong folder, kept old variables or lacked the tool's `env`",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.replace(HISTORY, "given []", "given [value]")],
    check: (record) => endsWithLine(record, "reset", "given [] inner text wide"),
  }),
  rule({
    name: "refuses-misuse",
    promise: "The terminal refuses two commands in one call, and input while no command waits, and runs neither",
    symptom: "The terminal did not refuse two commands in one call, or input while no command was waiting",
    severity: "medium",
    basis: "docs",
    wrongCases: [
      edit.replace(HISTORY, '"is_error":true', '"is_error":false'),
      edit.replace(HISTORY, "inner text", "inner refused text"),
    ],
    check(record) {
      const { value, at } = outcomeOf(record, "reset");
      const files = value.output.split(" ");
      return all(
        each(["two commands", "stray input"], (name) => isRefused(record, name)),
        equal("a file from a refused call", { value: files.includes("refused"), at }, false),
        proof("the folder that an accepted command has made", files.includes("inner")),
      );
    },
  }),
  rule({
    name: "cuts-long-output",
    promise: "An output of over 30,000 characters keeps its start and its end, and says that its middle is cut",
    symptom: "A long terminal output lost its start or its end, or did not say that its middle was cut",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.replace(HISTORY, `\\n${LONG.last}`, ""), edit.replace(HISTORY, "<response clipped>", "")],
    check(record) {
      const { value, at } = outcomeOf(record, "long");
      const lines = value.output.split("\n");
      return all(
        equal("the first and the last line", { value: [lines[0], lines.at(-1)], at }, [LONG.first, LONG.last]),
        equal("an output within the limit", { value: value.output.length <= MAX_OUTPUT, at }, true),
        equal("a notice of the cut", { value: value.output.includes("<response clipped>"), at }, true),
      );
    },
  }),
  rule({
    name: "returns-at-timeout",
    promise: "A command that outlasts its `timeout` gives the exit code -1",
    symptom: "A terminal command that outlasted its `timeout` did not give the exit code -1",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.replace(HISTORY, '"exit_code":-1', '"exit_code":0')],
    check(record) {
      const { value, at } = outcomeOf(record, "waiting");
      return equal("the exit code", { value: value.exit, at }, -1);
    },
  }),
];

export const defaultTerminal: Scenario = realScenario({
  id: "TOOL-TERMINAL-001",
  title: "The terminal runs commands in one session, and reports them exactly",
  scope: "The terminal that the server picks: tmux if the machine has it. No input to a command that waits.",

  async drive(stage) {
    const chat = await useTerminal(stage, {}, [WAITING]);
    const folder = (await stage.json("read", get(chat.path), 200, Stored)).value.persistence_dir;
    await chat.shell(`grep -hx -e ${LONG.middle} -e ${LONG.last} '${folder}'/observations/* > saved-lines`);
    await chat.file("saved-lines");
  },

  rules: [
    ...OF_ANY_TERMINAL,
    rule({
      name: "saves-whole-output",
      promise:
        "The file in which the model is told to find the complete output of a command has the lines that were cut",
      symptom: "The file that was said to have a terminal command's complete output lacked lines",
      severity: "medium",
      status: "proposed",
      basis: "docs",
      goodCase: edit.text("saved-lines", `${LONG.middle}\n${LONG.last}\n`),
      wrongCases: [edit.text("saved-lines", `${LONG.last}\n`)],
      check: (record) =>
        all(wasWritten(record, "saved-lines"), () => fileHas(record, "saved-lines", `${LONG.middle}\n${LONG.last}\n`)),
    }),
    rule({
      name: "says-timed-out",
      promise: "The result of a command that outlasts its `timeout` has `timeout: true`",
      symptom: "The result of a terminal command that outlasted its `timeout` did not have `timeout: true`",
      severity: "low",
      status: "proposed",
      basis: "docs",
      goodCase: edit.replace(HISTORY, '"exit_code":-1,"timeout":false', '"exit_code":-1,"timeout":true'),
      check(record) {
        const { value, at } = resultOf(record, "turn", "waiting");
        return equal("the field timeout", { value: value.timeout, at }, true);
      },
    }),
  ],
});

export const subprocessTerminal: Scenario = realScenario({
  id: "TOOL-TERMINAL-002",
  title: "The terminal without tmux keeps the same promises, and passes input to a command that waits",
  scope: "`terminal_type: subprocess`, which is what a machine without tmux gets.",

  async drive(stage) {
    await useTerminal(stage, { terminal_type: "subprocess" }, [
      command("wide", "../wide"),
      WAITING,
      command("meanwhile", "echo too early"),
      command("input", "hello", { is_input: true }),
    ]);
  },

  rules: [
    ...OF_ANY_TERMINAL,
    rule({
      name: "takes-input",
      promise:
        "While a command waits after its `timeout`, a new command is refused, and input reaches the one that waits",
      symptom: "While a terminal command waited, a new command was not refused, or input did not reach the waiting one",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace(HISTORY, "got hello", "got echo too early")],
      check: (record) => all(isRefused(record, "meanwhile"), endsWithLine(record, "input", "got hello")),
    }),
    rule({
      name: "whole-characters",
      promise: "A character of several bytes in a command's output stays whole, however the output is split into reads",
      symptom: "A character of several bytes was damaged in a terminal command's output",
      severity: "medium",
      status: "proposed",
      race: true,
      goodCase: edit.replace(HISTORY, REPLACEMENT_CHARACTER, ""),
      wrongCases: [edit.replace(HISTORY, "🧪 end", `${REPLACEMENT_CHARACTER} end`)],
      check(record) {
        const { value, at } = outcomeOf(record, "wide");
        const damaged = value.output.split(REPLACEMENT_CHARACTER).length - 1;
        return all(
          equal("as the number of damaged characters", { value: damaged, at }, 0),
          proof("the command's output", value.output.includes("京🧪") && value.output.endsWith(" end")),
        );
      },
    }),
    rule({
      name: "no-control-codes",
      promise: "A command's output has none of the control codes that the shell prints around the command",
      symptom: "A terminal command's output had the shell's control codes in it",
      severity: "low",
      status: "proposed",
      goodCase: PASTE_CODES.map((code) => edit.replace(HISTORY, JSON.stringify(code).slice(1, -1), "")),
      wrongCases: [edit.replace(HISTORY, "value in inner", "value in inner\\u001b[?2004h")],
      check(record) {
        const { value, at } = resultOf(record, "turn", "second");
        const codes = PASTE_CODES.filter((code) => value.text.includes(code));
        return all(
          equal("the control codes", { value: codes, at }, []),
          proof("the command's output", value.text.includes("in inner")),
        );
      },
    }),
  ],
});
