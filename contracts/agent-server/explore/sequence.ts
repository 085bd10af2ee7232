/** A sequence is plain data. Any list of steps is a valid one: a step that has nothing to act on is passed over. */

/** What the model answers to a message. Later calls for the same message get text. */
export type Plan = "text" | "finish" | "command" | "two commands" | "error";

export type Move =
  /** A message with `run`. The provider holds the first call if told to. */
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
  /** With no `after`, only for new events. -1 asks for all, and the legacy socket takes any number so. */
  | { readonly do: "connect"; readonly socket: "session" | "legacy"; readonly after?: number }
  /** These two are for the conversation's newest socket. */
  | { readonly do: "stall" | "leave" }
  | { readonly do: "create" | "fork" | "delete" | "restart" };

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

/** A step as it is played. Each label of its entries begins with its own. */
export type Played = (Move | { readonly do: "end" }) & {
  readonly chat: number;
  readonly number: number;
  readonly label: string;
};

/** Creates the first conversation, and leaves out steps for one that is not there. At the end no call stays held. */
export function playedSteps({ steps, twin }: Sequence, asTwin: boolean): Played[] {
  const there: boolean[] = [];
  const played: Played[] = [];
  const dropped = asTwin ? { "no sockets": "connect", "no restart": "restart" }[twin as string] : undefined;
  const add = (move: Move | { do: "end" }, chat: number, number: number, name = `${number}`): unknown =>
    played.push({ ...move, chat, number, label: `${asTwin ? "twin " : ""}${name} ${move.do}` });
  for (const [number, step] of [{ do: "create" } as Step, ...steps].entries()) {
    const chat = step.do === "create" ? there.length : (step.chat ?? 0);
    if (step.do === dropped || !(there[chat] || step.do === "create" || step.do === "restart")) continue;
    add(step, chat, number);
    if (step.do === "create" || step.do === "fork") there.push(true);
    if (step.do === "delete") there[chat] = false;
  }
  for (const chat of there.keys()) {
    const moves = there[chat] ? (["release", "release", "end"] as const) : [];
    for (const [index, move] of moves.entries()) add({ do: move }, chat, steps.length + 1, `last.${chat}.${index}`);
  }
  return played;
}

export function hasCommands({ steps }: Sequence): boolean {
  return steps.some((step) => step.do === "ask" && step.answer.includes("command"));
}
