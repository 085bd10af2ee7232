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

/** Text comes in its pieces, and each tool call's arguments in two. */
function deltas(reply: Answer, call: number): object[] {
  if (reply.kind !== "tool")
    return (reply.kind === "text" ? [reply.text] : reply.pieces).map((content) => ({ content }));
  return toolCalls(reply, call).flatMap((each) => {
    const characters = [...each.function.arguments];
    const rest = characters.splice(characters.length / 2).join("");
    return [
      { tool_calls: [{ ...each, function: { ...each.function, arguments: characters.join("") } }] },
      { tool_calls: [{ index: each.index, function: { arguments: rest } }] },
    ];
  });
}

/** Each event goes in two writes, which part inside its first character that is not ASCII, if it has one. */
async function sendEvent(response: ServerResponse, data: object): Promise<void> {
  const bytes = Buffer.from(`data: ${JSON.stringify(data)}\n\n`);
  const middle = bytes.findIndex((byte) => byte > 127) + 1 || bytes.length >> 1;
  for (const part of [bytes.subarray(0, middle), bytes.subarray(middle)]) {
    response.write(part);
    await setTimeout(1);
  }
}

/** `released` resolves when a held reply may go on, and gives false if it never may. */
export async function sendReply(
  response: ServerResponse,
  { model, stream }: ChatRequest,
  call: number,
  reply: ModelReply,
  released: () => Promise<boolean>,
): Promise<unknown> {
  const holdsMidway = stream && reply.kind === "stream";
  if (!holdsMidway && !(await released())) return sendError(response, 400, "The scenario is over.");
  if (reply.kind === "error") return sendError(response, reply.status, reply.message);
  if (reply.kind === "raw") {
    return reply.body === null
      ? response.destroy()
      : response.writeHead(200, { "content-type": "application/json" }).end(reply.body);
  }
  const head = { id: `chatcmpl-${call}`, created: Math.floor(Date.now() / 1000), model };
  const ending = { index: 0, finish_reason: reply.kind === "tool" ? "tool_calls" : "stop" };
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
  if (!stream) {
    const content = reply.kind === "tool" ? null : reply.kind === "text" ? reply.text : reply.pieces.join("");
    const message = { role: "assistant", content, tool_calls: content === null ? toolCalls(reply, call) : undefined };
    return sendJson(response, 200, { ...head, object: "chat.completion", choices: [{ ...ending, message }], usage });
  }

  const chunk = (choice: object, more = {}): Promise<void> =>
    sendEvent(response, { ...head, object: "chat.completion.chunk", choices: [choice], ...more });
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const delta of deltas(reply, call))
    await chunk({ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null });
  const end = reply.kind === "stream" ? reply.end : "stop";
  if ((holdsMidway && !(await released())) || end === "drop") return response.destroy();
  if (end === "error") await sendEvent(response, { error: { message: "overloaded", type: "server_error", code: 503 } });
  else await chunk({ ...ending, delta: {} }, { usage });
  return response.end("data: [DONE]\n\n");
}
