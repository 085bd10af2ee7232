/** The wire format of OpenAI's chat completions. */
import * as z from "zod";
import { type Answer, halvesOf, type ToolCall } from "../answer.ts";
import { openAiError } from "./openai-error.ts";
import { type Question, type StreamEvents, secondsNow, type WireFormat } from "./wire-format.ts";

const Request = z.object({
  model: z.string(),
  messages: z.array(z.unknown()),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  tools: z.array(z.unknown()).nullish(),
});

function parse(body: unknown): Question {
  const { model, messages, stream, stream_options, tools } = Request.parse(body);
  return {
    model,
    stream: stream === true,
    includeUsage: stream_options?.include_usage === true,
    hasTools: (tools ?? []).length > 0,
    text: JSON.stringify([model, messages]),
  };
}

/** The fields that a completion and each of its chunks begin with. */
function headOf({ model }: Question, { call }: Answer, object: string): object {
  return { id: `chatcmpl-${call}`, object, created: secondsNow(), model };
}

function usageOf({ usage }: Answer): object {
  return { prompt_tokens: usage.input, completion_tokens: usage.output, total_tokens: usage.input + usage.output };
}

function finishReasonOf({ toolCalls }: Answer): string {
  return toolCalls.length > 0 ? "tool_calls" : "stop";
}

/** OpenAI gives `index` only in a stream. The reference server reads it from a whole answer too. */
function wireToolCall({ id, name, arguments: text }: ToolCall, index: number): object {
  return { index, id, type: "function", function: { name, arguments: text } };
}

/** OpenAI's chat completions show no reasoning. `reasoning_content` is where compatible servers put it. */
function wholeBody(question: Question, answer: Answer): object {
  const message = {
    role: "assistant",
    content: answer.pieces?.join("") ?? null,
    refusal: null,
    reasoning_content: answer.reasoning,
    tool_calls: answer.toolCalls.length > 0 ? answer.toolCalls.map(wireToolCall) : undefined,
  };
  const choice = { index: 0, message, logprobs: null, finish_reason: finishReasonOf(answer) };
  return { ...headOf(question, answer, "chat.completion"), choices: [choice], usage: usageOf(answer) };
}

function deltasOf({ reasoning, pieces = [], toolCalls }: Answer): object[] {
  const deltas: object[] = [];
  if (reasoning !== undefined) deltas.push({ reasoning_content: reasoning });
  for (const content of pieces) deltas.push({ content });
  for (const [index, toolCall] of toolCalls.entries()) {
    const [first, rest] = halvesOf(toolCall.arguments);
    deltas.push({ tool_calls: [wireToolCall({ ...toolCall, arguments: first }, index)] });
    deltas.push({ tool_calls: [{ index, function: { arguments: rest } }] });
  }
  return deltas;
}

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

const DONE = "data: [DONE]\n\n";

function streamEvents(question: Question, answer: Answer): StreamEvents {
  const head = headOf(question, answer, "chat.completion.chunk");
  const chunk = (delta: object, finishReason: string | null): string => {
    const choice = { index: 0, delta, logprobs: null, finish_reason: finishReason };
    return event({ ...head, choices: [choice], usage: question.includeUsage ? null : undefined });
  };
  const usageChunks = question.includeUsage ? [event({ ...head, choices: [], usage: usageOf(answer) })] : [];
  return {
    content: deltasOf(answer).map((delta) => chunk({ role: "assistant", ...delta }, null)),
    stop: [chunk({}, finishReasonOf(answer)), ...usageChunks, DONE],
    error: [event(openAiError({ status: 503, message: "overloaded" })), DONE],
  };
}

export const chatCompletions: WireFormat = {
  api: "chat-completions",
  parse,
  errorBody: openAiError,
  wholeBody,
  streamEvents,
};
