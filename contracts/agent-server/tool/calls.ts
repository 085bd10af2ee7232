/** Tool calls that have a name, by which a rule finds their result. The name is the call's `summary`. */
import { type ModelReply, type Observed, type Seen, shape, type TypeOf, unobserved } from "../../kit/index.ts";
import { always, inText } from "../answers.ts";
import type { Chat } from "../client.ts";
import { history } from "../history.ts";

export interface Call {
  readonly name: string;
  readonly tool: string;
  readonly args: object;
}

/** One answer of the model, with all of these calls. */
function answerWith(calls: readonly Call[]): ModelReply {
  const [first, ...more] = calls.map(({ name, tool, args }) => ({
    name: tool,
    arguments: JSON.stringify({ summary: name, ...args }),
  }));
  if (!first) throw new Error("an answer needs a call");
  return { kind: "tool", ...first, more };
}

/** A turn in which the model makes these calls. Its history is read under the label `LABEL history`. */
export async function useTools(chat: Chat, label: string, calls: readonly Call[]): Promise<void> {
  const cue = await chat.ask(label, always(answerWith(calls)), inText);
  await chat.settle(label, cue, { calls: 2 });
  await chat.history(`${label} history`);
}

const Observation = shape("observation", {
  is_error: "boolean",
  content: [{ "text?": "string" }],
  "exit_code?": "any",
  "timeout?": "any",
  "files?": ["string"],
  "matches?": ["string"],
  "truncated?": "boolean",
  "task_list?": "any",
});

export type Result = TypeOf<typeof Observation> & { readonly text: string };

/** The event that answers the call with this name. */
export function resultEventOf(record: Observed, turn: string, name: string): Seen<Record<string, unknown>> {
  const { events } = history(record, `${turn} history`);
  const summary = new RegExp(`"summary": ?"${name}"`);
  const isNamed = (toolCall: unknown): boolean => summary.test(String(Reflect.get(Object(toolCall), "arguments")));
  const action = events.find(({ event }) => event.kind === "ActionEvent" && isNamed(event.tool_call));
  if (!action) unobserved(`the call "${name}"`);
  const result = events.slice(action.seq + 1).find(({ event }) => event.tool_call_id === action.event.tool_call_id);
  return { value: result?.event ?? {}, at: (result ?? action).at };
}

/** What the tool gave. A call with no observation fails the rule. */
export function resultOf(record: Observed, turn: string, name: string): Seen<Result> {
  const { value: event, at } = resultEventOf(record, turn, name);
  const { value } = record.parse(JSON.stringify(event.observation ?? null), Observation, at);
  return { value: { ...value, text: value.content.map(({ text = "" }) => text).join("") }, at };
}
