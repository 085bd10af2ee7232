/** The wire format of OpenAI's chat completions. */
import type { ServerResponse } from "node:http";
import { z } from "zod";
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

export function sendReply(
  response: ServerResponse,
  { model, stream }: ChatRequest,
  call: number,
  reply: ModelReply,
): void {
  if (reply.kind === "error") {
    sendError(response, reply.status, reply.message);
    return;
  }
  const toolCalls = reply.kind === "tool" && [
    { index: 0, id: `call_${call}`, type: "function", function: { name: reply.name, arguments: reply.arguments } },
  ];
  const message = {
    role: "assistant",
    content: reply.kind === "text" ? reply.text : null,
    tool_calls: toolCalls || undefined,
  };
  const ending = { index: 0, finish_reason: toolCalls ? "tool_calls" : "stop" };
  const head = { id: `chatcmpl-${call}`, created: Math.floor(Date.now() / 1000), model };
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
  if (!stream) {
    sendJson(response, 200, { ...head, object: "chat.completion", choices: [{ ...ending, message }], usage });
    return;
  }
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ ...ending, delta: {} }], usage },
  ];
  const events = chunks.map(
    (chunk) => `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk })}\n\n`,
  );
  response.writeHead(200, { "content-type": "text/event-stream" }).end(`${events.join("")}data: [DONE]\n\n`);
}
