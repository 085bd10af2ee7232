/** The commands of the terminal's scenarios, and what they gave. */
import type { Observed, Seen, Stage } from "../../kit/index.ts";
import { Chat } from "../client.ts";
import { writeFiles } from "../files.ts";
import { type Call, resultOf, useTools } from "./calls.ts";

export const TEXT = 'naïve "東京" 🧪 \\n $HOME\n\n  indented';
export const MAX_OUTPUT = 30_000;
/** The lines of an output that is a little longer than `MAX_OUTPUT`. */
export const LONG = { first: "100001", middle: "102250", last: "104500" };

const FILES = {
  text: `${TEXT}\n`,
  // A read ends inside a character: in the pause, or else where a buffer is full.
  wide: `#!/bin/sh\nprintf '\\346\\235'; sleep 0.2; printf '\\261'; echo ${"京🧪".repeat(1500)} end\n`,
};

export function command(name: string, text: string, more: object = {}): Call {
  return { name, tool: "terminal", args: { command: text, timeout: 60, ...more } };
}

const ORDINARY = [
  command("first", "cat text; echo error >&2; mkdir inner; cd inner; export KEPT=value; (exit 3)"),
  command("second", 'echo "$GIVEN $KEPT in $(basename "$PWD")"'),
  command("two commands", "touch ../refused\necho second"),
  command("stray input", "touch ../refused", { is_input: true }),
  command("long", `seq ${LONG.first} ${LONG.last}`),
];
export const WAITING = command("waiting", 'read -r line; echo "got $line"', { timeout: 1 });
const RESET = command("reset", 'echo "$GIVEN [$KEPT]" *', { reset: true });
/** The server may report its end before the shell's next prompt, so no command follows it. */
const HERE_DOCUMENT = command("here document", "tr '\\n' + <<'END'\none $KEPT\n  two\nEND");

/** One turn with the ordinary commands, then `more`, a reset and a here-document. `params` are those of the tool. */
export async function useTerminal(stage: Stage, params: object, more: readonly Call[]): Promise<Chat> {
  // At its usual low priority, the shell would hardly run on a busy machine.
  const env = { OH_TERMINAL_PROCESS_PRIORITY: "none", GIVEN: "given" };
  const agent = { tools: [{ name: "terminal", params: { env, ...params } }] };
  const chat = await Chat.start(stage, { agent, settings: { stuck_detection: false } });
  await writeFiles(stage, chat.workspace, FILES);
  await useTools(chat, "turn", [...ORDINARY, ...more, RESET, HERE_DOCUMENT]);
  return chat;
}

/** Bash switches bracketed paste off before each command, and on after it. */
export const PASTE_CODES = ["\u001b[?2004l", "\u001b[?2004h"];

/** The output is without `PASTE_CODES`, which have a rule of their own. */
export function outcomeOf(record: Observed, name: string): Seen<{ output: string; exit: unknown }> {
  const { value, at } = resultOf(record, "turn", name);
  const output = PASTE_CODES.reduce((text, code) => text.replaceAll(code, ""), value.text).trim();
  return { value: { output, exit: value.exit_code }, at };
}
