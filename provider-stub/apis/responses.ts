/** The wire format of OpenAI's Responses API. */
import * as z from "zod";
import { type Answer, halvesOf, type ToolCall } from "../answer.ts";
import { openAiError } from "./openai-error.ts";
import {
  lengthOfContent,
  namedEvent,
  type Question,
  type StreamEvents,
  secondsNow,
  type TypedEvent,
  type WireFormat,
} from "./wire-format.ts";

const Request = z.object({
  model: z.string(),
  instructions: z.string().nullish(),
  input: z.union([z.string(), z.array(z.unknown())]),
  stream: z.boolean().nullish(),
  tools: z.array(z.unknown()).nullish(),
});

function parse(body: unknown): Question {
  const { model, instructions, input, stream, tools } = Request.parse(body);
  return {
    model,
    stream: stream === true,
    hasTools: (tools ?? []).length > 0,
    text: JSON.stringify([model, instructions ?? "", input]),
  };
}

/** One item of a response's output: as a stream announces it, the events that fill it, and as it is in the end. */
interface Item {
  readonly id: string;
  readonly empty: object;
  readonly events: readonly TypedEvent[];
  readonly whole: object;
}

function reasoningItem(id: string, text: string): Item {
  const part = { type: "summary_text", text };
  return {
    id,
    empty: { id, type: "reasoning", summary: [] },
    events: [
      { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...part, text: "" } },
      { type: "response.reasoning_summary_text.delta", summary_index: 0, delta: text },
      { type: "response.reasoning_summary_text.done", summary_index: 0, text },
      { type: "response.reasoning_summary_part.done", summary_index: 0, part },
    ],
    whole: { id, type: "reasoning", summary: [part], encrypted_content: `encrypted-${id}` },
  };
}

function messageItem(id: string, pieces: readonly string[]): Item {
  const text = pieces.join("");
  const part = { type: "output_text", text, annotations: [], logprobs: [] };
  const message = { id, type: "message", role: "assistant" };
  return {
    id,
    empty: { ...message, status: "in_progress", content: [] },
    events: [
      { type: "response.content_part.added", content_index: 0, part: { ...part, text: "" } },
      ...pieces.map((delta) => ({ type: "response.output_text.delta", content_index: 0, delta, logprobs: [] })),
      { type: "response.output_text.done", content_index: 0, text, logprobs: [] },
      { type: "response.content_part.done", content_index: 0, part },
    ],
    whole: { ...message, status: "completed", content: [part] },
  };
}

function functionCallItem({ id: callId, name, arguments: text }: ToolCall): Item {
  const id = `fc_${callId}`;
  const functionCall = { id, type: "function_call", call_id: callId, name };
  return {
    id,
    empty: { ...functionCall, status: "in_progress", arguments: "" },
    events: [
      ...halvesOf(text).map((delta) => ({ type: "response.function_call_arguments.delta", delta })),
      { type: "response.function_call_arguments.done", name, arguments: text },
    ],
    whole: { ...functionCall, status: "completed", arguments: text },
  };
}

function itemsOf({ call, reasoning, pieces, toolCalls }: Answer): Item[] {
  const items: Item[] = [];
  if (reasoning !== undefined) items.push(reasoningItem(`rs_${call}`, reasoning));
  if (pieces !== undefined) items.push(messageItem(`msg_${call}`, pieces));
  return items.concat(toolCalls.map(functionCallItem));
}

/** The response before it has any output. The settings are the API's defaults, and do not repeat the request's. */
function begunResponse({ model }: Question, { call }: Answer): object {
  return {
    id: `resp_${call}`,
    object: "response",
    created_at: secondsNow(),
    model,
    status: "in_progress",
    output: [],
    usage: null,
    error: null,
    incomplete_details: null,
    instructions: null,
    metadata: {},
    parallel_tool_calls: true,
    temperature: 1,
    tool_choice: "auto",
    tools: [],
    top_p: 1,
  };
}

function wholeBody(question: Question, answer: Answer): object {
  const { input, output } = answer.usage;
  return {
    ...begunResponse(question, answer),
    status: "completed",
    output: itemsOf(answer).map(({ whole }) => whole),
    usage: {
      input_tokens: input,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input + output,
    },
  };
}

function eventsOf({ id, empty, events, whole }: Item, index: number): TypedEvent[] {
  return [
    { type: "response.output_item.added", output_index: index, item: empty },
    ...events.map((event) => ({ ...event, item_id: id, output_index: index })),
    { type: "response.output_item.done", output_index: index, item: whole },
  ];
}

function numbered(events: readonly TypedEvent[], first: number): string[] {
  return events.map((event, index) => namedEvent({ ...event, sequence_number: first + index }));
}

function streamEvents(question: Question, answer: Answer): StreamEvents {
  const begun = begunResponse(question, answer);
  const events: TypedEvent[] = [
    { type: "response.created", response: begun },
    { type: "response.in_progress", response: begun },
    ...itemsOf(answer).flatMap(eventsOf),
    { type: "response.completed", response: wholeBody(question, answer) },
  ];
  const error = { code: "server_error", message: "overloaded" };
  const failure: TypedEvent[] = [
    { type: "error", ...error, param: null },
    { type: "response.failed", response: { ...begun, status: "failed", error } },
  ];
  const length = lengthOfContent(events);
  return {
    content: numbered(events.slice(0, length), 0),
    stop: numbered(events.slice(length), length),
    error: numbered(failure, length),
  };
}

export const responses: WireFormat = { api: "responses", parse, errorBody: openAiError, wholeBody, streamEvents };
