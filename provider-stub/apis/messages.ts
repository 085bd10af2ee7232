/** The wire format of Anthropic's Messages API. */
import * as z from "zod";
import { type Answer, halvesOf, type ToolCall } from "../answer.ts";
import {
  type ApiError,
  lengthOfContent,
  namedEvent,
  type Question,
  type StreamEvents,
  type TypedEvent,
  type WireFormat,
} from "./wire-format.ts";

const Request = z.object({
  model: z.string(),
  system: z.union([z.string(), z.array(z.unknown())]).nullish(),
  messages: z.array(z.unknown()),
  stream: z.boolean().nullish(),
  tools: z.array(z.unknown()).nullish(),
});

function parse(body: unknown): Question {
  const { model, system, messages, stream, tools } = Request.parse(body);
  return {
    model,
    stream: stream === true,
    hasTools: (tools ?? []).length > 0,
    text: JSON.stringify([model, system ?? "", messages]),
  };
}

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

function errorBody({ status, message }: ApiError): TypedEvent {
  const generalType = status >= 500 ? "api_error" : "invalid_request_error";
  return { type: "error", error: { type: ERROR_TYPES[status] ?? generalType, message }, request_id: null };
}

/** One block of a message's content: as a stream announces it, the deltas that fill it, and as it is in the end. */
interface Block {
  readonly empty: object;
  readonly deltas: readonly object[];
  readonly whole: object;
}

function thinkingBlock(thinking: string, signature: string): Block {
  return {
    empty: { type: "thinking", thinking: "", signature: "" },
    deltas: [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ],
    whole: { type: "thinking", thinking, signature },
  };
}

function textBlock(pieces: readonly string[]): Block {
  return {
    empty: { type: "text", text: "", citations: null },
    deltas: pieces.map((text) => ({ type: "text_delta", text })),
    whole: { type: "text", text: pieces.join(""), citations: null },
  };
}

/** A whole message has the arguments as a value. Arguments that are not JSON go as a string, which no tool accepts. */
function inputOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function toolUseBlock({ id, name, arguments: text }: ToolCall): Block {
  return {
    empty: { type: "tool_use", id, name, input: {} },
    deltas: halvesOf(text).map((half) => ({ type: "input_json_delta", partial_json: half })),
    whole: { type: "tool_use", id, name, input: inputOf(text) },
  };
}

function blocksOf({ call, reasoning, pieces, toolCalls }: Answer): Block[] {
  const blocks: Block[] = [];
  if (reasoning !== undefined) blocks.push(thinkingBlock(reasoning, `signature-${call}`));
  if (pieces !== undefined) blocks.push(textBlock(pieces));
  return blocks.concat(toolCalls.map(toolUseBlock));
}

function headOf({ model }: Question, { call }: Answer): object {
  return { id: `msg_${call}`, type: "message", role: "assistant", model };
}

function endingOf({ toolCalls }: Answer): object {
  return { stop_reason: toolCalls.length > 0 ? "tool_use" : "end_turn", stop_sequence: null };
}

function usageOf(input: number, output: number): object {
  return { input_tokens: input, output_tokens: output, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
}

function wholeBody(question: Question, answer: Answer): object {
  return {
    ...headOf(question, answer),
    content: blocksOf(answer).map(({ whole }) => whole),
    ...endingOf(answer),
    usage: usageOf(answer.usage.input, answer.usage.output),
  };
}

function eventsOf({ empty, deltas }: Block, index: number): TypedEvent[] {
  return [
    { type: "content_block_start", index, content_block: empty },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}

function streamEvents(question: Question, answer: Answer): StreamEvents {
  const { input, output } = answer.usage;
  const begun = {
    ...headOf(question, answer),
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: usageOf(input, 0),
  };
  const events: TypedEvent[] = [
    { type: "message_start", message: begun },
    { type: "ping" },
    ...blocksOf(answer).flatMap(eventsOf),
  ];
  const ending: TypedEvent[] = [
    { type: "message_delta", delta: endingOf(answer), usage: usageOf(input, output) },
    { type: "message_stop" },
  ];
  const length = lengthOfContent(events);
  return {
    content: events.slice(0, length).map(namedEvent),
    stop: events.slice(length).concat(ending).map(namedEvent),
    error: [namedEvent(errorBody({ status: 529, message: "overloaded" }))],
  };
}

export const messages: WireFormat = { api: "messages", parse, errorBody, wholeBody, streamEvents };
