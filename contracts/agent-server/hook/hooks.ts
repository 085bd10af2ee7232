/** Makes hooks for a conversation, and reads what they left behind. */
import { type Observed, type Seen, type Stage, shape, unobserved } from "../../kit/index.ts";
import { Chat, type Setup } from "../client.ts";
import { shellQuoted } from "../files.ts";
import { history } from "../history.ts";
import type { Event } from "../schemas.ts";

/** These shell commands, in order, for every tool or for those that the matcher names. */
export function commands(list: readonly string[], matcher = "*"): object {
  return { matcher, hooks: list.map((command) => ({ command })) };
}

/** A command that prints a hook's answer. */
export function answering(answer: object): string {
  return `printf %s ${shellQuoted(JSON.stringify(answer))}`;
}

export function startWithHooks(stage: Stage, hooks: object, setup: Setup = {}): Promise<Chat> {
  return Chat.start(stage, { ...setup, settings: { hook_config: hooks, ...setup.settings } });
}

/** The reports of hooks in the history with this label. */
export function hookEvents(record: Observed, label: string): Seen<Event[]> {
  const { events, end } = history(record, label);
  return { value: events.map(({ event }) => event).filter(({ kind }) => kind === "HookExecutionEvent"), at: end };
}

/** The lines of a file that hooks have written. */
export function linesOf(record: Observed, label: string): Seen<string[]> {
  const { value, at } = record.found(label);
  return { value: (value ?? "").split("\n").filter((line) => line !== ""), at };
}

const Created = shape("new conversation", { id: "string" });

export function idOf(record: Observed, name: string): string {
  return record.bodies(`${name}:create`, Created)[0]?.value.id ?? unobserved(`the conversation "${name}"`);
}
