/** One form of the model's answer, from which each API's wire format is written. */
import type { ModelReply, TokenUsage } from "../evidence-schema/provider.ts";

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  /** As it was scripted, so it need not be JSON. */
  readonly arguments: string;
}

export interface Answer {
  /** The call's number in the witness, from which unique ids are made. */
  readonly call: number;
  readonly reasoning: string | undefined;
  /** The text, in the pieces in which a stream sends it. Undefined if the answer has only tool calls. */
  readonly pieces: readonly string[] | undefined;
  readonly toolCalls: readonly ToolCall[];
  readonly usage: TokenUsage;
}

export type AnsweringReply = Exclude<ModelReply, { kind: "error" | "raw" }>;

const DEFAULT_USAGE: TokenUsage = { input: 1, output: 1 };

function piecesOf(reply: AnsweringReply): readonly string[] | undefined {
  if (reply.kind === "stream") return reply.pieces;
  return reply.text === undefined ? undefined : [reply.text];
}

function toolCallsOf(reply: AnsweringReply, call: number): ToolCall[] {
  if (reply.kind !== "tool") return [];
  return [reply, ...(reply.more ?? [])].map((each, index) => ({
    id: `call_${call}_${index}`,
    name: each.name,
    arguments: each.arguments,
  }));
}

export function answerOf(reply: AnsweringReply, call: number): Answer {
  return {
    call,
    reasoning: reply.reasoning,
    pieces: piecesOf(reply),
    toolCalls: toolCallsOf(reply, call),
    usage: reply.usage ?? DEFAULT_USAGE,
  };
}

/** A stream sends a tool call's arguments in two halves, so that the caller has to join them. */
export function halvesOf(text: string): [string, string] {
  const characters = [...text];
  const middle = Math.floor(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
}
