/** What the model is scripted to say. Each answer is made from a text that only its turn has. */
import type { ModelReply } from "../kit/index.ts";

export type Answer = (text: string) => ModelReply;

/** The unique text of the answer to the question with this cue. */
export function answerTo(cue: string): string {
  return cue.replace("question", "answer");
}

export function calling(name: string, args: object): Answer {
  return () => ({ kind: "tool", name, arguments: JSON.stringify(args) });
}

/** The two ways in which the model ends a turn. */
export const inText: Answer = (text) => ({ kind: "text", text });
export const byFinishing: Answer = (message) => calling("finish", { message })(message);

export function thinking(thought: string): Answer {
  return calling("think", { thought });
}

/** Without a time-out of its own, the terminal gives up on a silent command after 30 s. */
export function running(command: string, more: object = {}): Answer {
  return calling("terminal", { command, timeout: 900, ...more });
}

/** The provider holds this answer back until the scenario calls `stage.release`. */
export function held(answer: Answer): Answer {
  return (text) => ({ ...answer(text), held: true });
}

export function failing(status: number): Answer {
  return () => ({ kind: "error", status, message: "The scripted model fails." });
}

export function always(reply: ModelReply): Answer {
  return () => reply;
}
