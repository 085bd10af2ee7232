/** A sequence is plain data. Any list of steps is valid: a step that has nothing to act on is passed over. */

/** What the model answers to a message. Later calls for the same message get text. */
export type Plan = "text" | "finish" | "command" | "two commands" | "error";

export type Move =
  /** A message with `run`. The provider holds the first model call if `held` is set. */
  | { readonly do: "ask"; readonly answer: Plan; readonly held?: boolean }
  /** `note` is a message without `run`. `switch` gives the conversation another model. */
  | {
      readonly do:
        | "note"
        | "run"
        | "release"
        | "pause"
        | "interrupt"
        | "accept"
        | "reject"
        | "secret"
        | "title"
        | "switch";
    }
  | { readonly do: "policy"; readonly confirm: boolean }
  /**
   * With no `after`, the socket gets only new events. -1 asks for all events, as does any number on the legacy socket.
   */
  | { readonly do: "connect"; readonly socket: "session" | "legacy"; readonly after?: number }
  /** These two are for the conversation's newest socket. */
  | { readonly do: "stall" | "leave" }
  | { readonly do: "create" | "fork" | "delete" | "restart" }
  /**
   * The reference server lacks these three. `child` launches a child conversation, whose model answers with a command.
   * `rewind` navigates back to the conversation's first answer in text. `count` reads its tokens.
   */
  | { readonly do: "child" | "rewind" | "count" };

/** `chat` counts the conversations in the order in which they are made, from 0. */
export type Step = Move & { readonly chat?: number };

/** The same steps are played again with this difference, which must not show in any history. */
export type Twin = "no sockets" | "no restart" | "other streaming" | "busy neighbour";

export interface Sequence {
  /** How conversations are created. */
  readonly confirm?: boolean;
  readonly secret?: boolean;
  readonly stream?: boolean;
  readonly steps: readonly Step[];
  readonly twin?: Twin | undefined;
}

/** A step as it is played. The label of each of its record entries begins with `label`. */
export type Played = (Move | { readonly do: "end" }) & {
  readonly chat: number;
  readonly number: number;
  readonly label: string;
};

export function makesChat(move: Move): boolean {
  return move.do === "create" || move.do === "fork" || move.do === "child";
}

/** The kind of step that a twin leaves out. */
const LEFT_OUT: Partial<Record<Twin, Move["do"]>> = { "no sockets": "connect", "no restart": "restart" };

/** Each conversation ends with these steps, so that no model call stays held. */
const LAST_STEPS = ["release", "release", "end"] as const;

/**
 * Adds the creation of the first conversation and the last steps.
 * Leaves out steps for a conversation that does not exist.
 */
export function playedSteps({ steps, twin }: Sequence, asTwin: boolean): Played[] {
  const prefix = asTwin ? "twin " : "";
  const leftOut = asTwin && twin ? LEFT_OUT[twin] : undefined;
  const exists: boolean[] = [];
  const played: Played[] = [];
  const withCreation: Step[] = [{ do: "create" }, ...steps];
  for (const [number, step] of withCreation.entries()) {
    const chat = step.do === "create" ? exists.length : (step.chat ?? 0);
    const needsChat = step.do !== "create" && step.do !== "restart";
    if (step.do === leftOut || (needsChat && !exists[chat])) continue;
    played.push({ ...step, chat, number, label: `${prefix}${number} ${step.do}` });
    if (makesChat(step)) exists.push(true);
    if (step.do === "delete") exists[chat] = false;
  }
  for (const chat of exists.keys()) {
    if (!exists[chat]) continue;
    for (const [index, verb] of LAST_STEPS.entries())
      played.push({ do: verb, chat, number: steps.length + 1, label: `${prefix}last.${chat}.${index} ${verb}` });
  }
  return played;
}

export function hasCommands({ steps }: Sequence): boolean {
  return steps.some((step) => step.do === "child" || (step.do === "ask" && step.answer.includes("command")));
}
