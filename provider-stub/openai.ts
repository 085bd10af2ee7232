/** The wire format of OpenAI's chat completions. */
import type { ServerResponse } from "node:http";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import type { ModelReply } from "../evidence-schema/provider.ts";

const Request = z.object({ model: z.string(), messages: z.array(z.unknown()), stream: z.boolean().nullish() });

export interface ChatRequest {
  readonly model: string;
  readonly stream: boolean;
  /** Where cues are looked for: the model's name, then the messages in their order. */
  readonly text: string;
}

export function parseRequest(body: string): ChatRequest | undefined {
  try {
    const { model, messages, stream } = Request.parse(JSON.parse(body));
    return { model, stream: stream === true, text: JSON.stringify([model, messages]) };
  } catch {
    return undefined;
  }
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, status: number, message: string): void {
  const type = status >= 500 ? "server_error" : "invalid_request_error";
  sendJson(response, status, { error: { message, type, code: status } });
}

type Answer = Exclude<ModelReply, { kind: "error" | "raw" }>;

function toolCalls(
  reply: Answer,
  call: number,
): { index: number; id: string; type: string; function: { name: string; arguments: string } }[] {
  const calls = reply.kind === "tool" ? [reply, ...(reply.more ?? [])] : [];
  return calls.map((each, index) => ({
    index,
    id: `call_${call}_${index}`,
    type: "function",
    function: { name: each.name, arguments: each.arguments },
  }));
}

function piecesOf(reply: Exclude<Answer, { kind: "tool" }>): readonly string[] {
  return reply.kind === "text" ? [reply.text] : reply.pieces;
}

/** Text comes in its pieces, and each tool call's arguments in two. */
function deltas(reply: Answer, call: number): object[] {
  if (reply.kind !== "tool") return piecesOf(reply).map((content) => ({ content }));
  return toolCalls(reply, call).flatMap((each) => {
    const characters = [...each.function.arguments];
    const half = Math.floor(characters.length / 2);
    const first = characters.slice(0, half).join("");
    const rest = characters.slice(half).join("");
    return [
      { tool_calls: [{ ...each, function: { ...each.function, arguments: first } }] },
      { tool_calls: [{ index: each.index, function: { arguments: rest } }] },
    ];
  });
}

/** Each event goes in two writes. If the event has a character that is not ASCII, the split is inside that character. */
async function sendEvent(response: ServerResponse, data: object): Promise<void> {
  const bytes = Buffer.from(`data: ${JSON.stringify(data)}\n\n`);
  const firstNonAscii = bytes.findIndex((byte) => byte > 127);
  const middle = firstNonAscii >= 0 ? firstNonAscii + 1 : Math.floor(bytes.length / 2);
  for (const part of [bytes.subarray(0, middle), bytes.subarray(middle)]) {
    response.write(part);
    await setTimeout(1);
  }
}

const USAGE = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };

/** The fields that a completion and each of its chunks begin with. */
function headOf(call: number, model: string): object {
  return { id: `chatcmpl-${call}`, created: Math.floor(Date.now() / 1000), model };
}

function endingOf(reply: Answer): object {
  return { index: 0, finish_reason: reply.kind === "tool" ? "tool_calls" : "stop" };
}

function sendWhole(response: ServerResponse, model: string, call: number, reply: Answer): void {
  const message =
    reply.kind === "tool"
      ? { role: "assistant", content: null, tool_calls: toolCalls(reply, call) }
      : { role: "assistant", content: piecesOf(reply).join("") };
  const choices = [{ ...endingOf(reply), message }];
  sendJson(response, 200, { ...headOf(call, model), object: "chat.completion", choices, usage: USAGE });
}

/** `mayEnd` is asked after the last piece. If it gives false, the connection is dropped. */
async function sendStream(
  response: ServerResponse,
  model: string,
  call: number,
  reply: Answer,
  mayEnd: () => Promise<boolean>,
): Promise<unknown> {
  const head = { ...headOf(call, model), object: "chat.completion.chunk" };
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const delta of deltas(reply, call)) {
    const choice = { index: 0, delta: { role: "assistant", ...delta }, finish_reason: null };
    await sendEvent(response, { ...head, choices: [choice] });
  }
  const end = reply.kind === "stream" ? reply.end : "stop";
  const isReleased = await mayEnd();
  if (!isReleased || end === "drop") return response.destroy();
  if (end === "error") await sendEvent(response, { error: { message: "overloaded", type: "server_error", code: 503 } });
  else await sendEvent(response, { ...head, choices: [{ ...endingOf(reply), delta: {} }], usage: USAGE });
  return response.end("data: [DONE]\n\n");
}

/**
 * `mayAnswer` resolves when a held reply may go on, and gives false if it never may.
 * A scripted stream is held after its pieces. Any other reply is held before its first byte.
 */
export async function sendReply(
  response: ServerResponse,
  { model, stream }: ChatRequest,
  call: number,
  reply: ModelReply,
  mayAnswer: () => Promise<boolean>,
): Promise<unknown> {
  if (stream && reply.kind === "stream") return sendStream(response, model, call, reply, mayAnswer);
  const isReleased = await mayAnswer();
  if (!isReleased) return sendError(response, 400, "The scenario is over.");
  if (reply.kind === "error") return sendError(response, reply.status, reply.message);
  if (reply.kind === "raw") {
    if (reply.body === null) return response.destroy();
    return response.writeHead(200, { "content-type": "application/json" }).end(reply.body);
  }
  if (stream) return sendStream(response, model, call, reply, async () => true);
  return sendWhole(response, model, call, reply);
}
