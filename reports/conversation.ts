/** A model call's request, as the conversation that it is. */

import { validate } from "../contracts/kit/host-schemas.ts";
import { type ModelMessage, readModelRequest } from "../contracts/kit/model-request.ts";
import type { ModelCall } from "../evidence-schema/provider.ts";

export interface Conversation {
  readonly system: string;
  /** Who speaks, and the words. The first says what the model is offered. */
  readonly turns: readonly (readonly [who: string, text: string])[];
}

function turnOf(message: ModelMessage): [string, string] {
  if (message.role === "tool") return [`The result of ${message.toolCallId}`, message.text];
  if (message.role === "user") return ["User", message.text];
  const calls = message.toolCalls.map(({ id, name, arguments: given }) => `Calls ${name} ${given} as ${id}`);
  return ["Model", [message.text, ...calls].filter((line) => line !== "").join("\n")];
}

/** Undefined if the request is malformed. */
export function conversationOf(call: ModelCall): Conversation | undefined {
  try {
    const { model, system, tools, messages } = readModelRequest(validate, call, 0);
    return { system, turns: [[`To ${model}`, `Tools: ${tools.join(", ") || "none"}`], ...messages.map(turnOf)] };
  } catch {
    return undefined;
  }
}
