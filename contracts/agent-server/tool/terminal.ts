import { all, edit, equal, type Observed, rule, type Scenario, type Seen } from "../../kit/index.ts";
import { Chat } from "../client.ts";
import { writeFiles } from "../files.ts";
import { realScenario } from "../real-scenario.ts";
import { type Call, resultOf, useTools } from "./calls.ts";

const TEXT = 'naïve "東京" 🧪 \\n $HOME\n\n  indented';
const WIDE_LINE = "東京🧪é".repeat(20);
const FILES = { text: `${TEXT}\n`, "wide-line": `${WIDE_LINE}\n` };

const command = (name: string, text: string, more: object = {}): Call[] => [
  { name, tool: "terminal", args: { command: text, timeout: 60, ...more } },
];

const COMMANDS = [
  command("first", "cat text; echo error >&2; mkdir inner; cd inner; export KEPT=value; (exit 3)"),
  command("second", 'echo "  $KEPT in $(basename "$PWD")"'),
  command("long", "seq 100001 106000"),
  command("wide", 'yes "$(cat ../wide-line)" | head -n 100'),
  command("waiting", 'read -r line; echo "got $line"', { timeout: 0.3 }),
  command("input", "hello", { is_input: true }),
  command("reset", 'echo "[$KEPT]"; ls -d inner', { reset: true }),
];

function outputOf(record: Observed, name: string): Seen<{ output: string; exit: unknown }> {
  const { value, at } = resultOf(record, "turn", name);
  return { value: { output: value.text, exit: value.exit_code }, at };
}

function terminal(id: string, params: object): Scenario {
  return realScenario({
    id,
    title: "t",
    scope: "s",
    async drive(stage) {
      const env = { OH_TERMINAL_PROCESS_PRIORITY: "none" };
      const agent = { tools: [{ name: "terminal", params: { env, ...params } }] };
      const chat = await Chat.start(stage, { agent });
      await writeFiles(stage, chat.workspace, FILES);
      await useTools(chat, "turn", ...COMMANDS);
    },
    rules: [
      rule({
        name: "output",
        promise: "p",
        wrongCases: [edit.replace("turn history", "error", "")],
        check: (record) => all(equal("x", outputOf(record, "first"), { output: `${TEXT}\nerror`, exit: 3 })),
      }),
    ],
  });
}

export const terminals = [
  terminal("TOOL-TERMINAL-001", {}),
  terminal("TOOL-TERMINAL-002", { terminal_type: "subprocess" }),
];
