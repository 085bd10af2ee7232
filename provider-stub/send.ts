/** Writes a scripted reply to the caller, in the wire format of the API that was called. */
import type { ServerResponse } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { ModelReply } from "../evidence-schema/provider.ts";
import { answerOf } from "./answer.ts";
import { chatCompletions } from "./apis/chat-completions.ts";
import type { ApiError, Question, StreamEvents, WireFormat } from "./apis/wire-format.ts";

export function sendJson(response: ServerResponse, status: number, body: object): void {
  const text = JSON.stringify(body);
  response.writeHead(status, { "content-type": "application/json" }).end(text);
}

/** A route that belongs to no API gives its errors in OpenAI's format. */
export function sendError(response: ServerResponse, error: ApiError, format: WireFormat = chatCompletions): void {
  if (error.retryAfter !== undefined) response.setHeader("retry-after", error.retryAfter);
  sendJson(response, error.status, format.errorBody(error));
}

/** Each event goes in two writes. If the event has a character that is not ASCII, the split is inside that character. */
async function sendEvents(response: ServerResponse, events: readonly string[]): Promise<void> {
  for (const event of events) {
    if (response.destroyed) return;
    const bytes = Buffer.from(event);
    const firstNonAscii = bytes.findIndex((byte) => byte > 127);
    const middle = firstNonAscii >= 0 ? firstNonAscii + 1 : Math.floor(bytes.length / 2);
    for (const part of [bytes.subarray(0, middle), bytes.subarray(middle)]) {
      await setTimeout(1);
      response.write(part);
    }
  }
}

/** `mayEnd` is asked after the last piece. If it gives false, the connection is dropped. */
async function sendStream(
  response: ServerResponse,
  events: StreamEvents,
  end: "stop" | "error" | "drop",
  mayEnd: () => Promise<boolean>,
): Promise<unknown> {
  response.writeHead(200, { "content-type": "text/event-stream" });
  await sendEvents(response, events.content);
  // The last piece must have left before the connection can be dropped.
  await setTimeout(1);
  const isReleased = await mayEnd();
  if (!isReleased || end === "drop") return response.destroy();
  await sendEvents(response, events[end]);
  return response.end();
}

export interface Call {
  /** The call's number in the witness. */
  readonly number: number;
  readonly format: WireFormat;
  readonly question: Question;
}

/**
 * `mayAnswer` resolves when a held reply may go on, and gives false if it never may.
 * A scripted stream is held after its pieces. Any other reply is held before its first byte.
 */
export async function sendReply(
  response: ServerResponse,
  { number, format, question }: Call,
  reply: ModelReply,
  mayAnswer: () => Promise<boolean>,
): Promise<unknown> {
  if (question.stream && reply.kind === "stream") {
    return sendStream(response, format.streamEvents(question, answerOf(reply, number)), reply.end, mayAnswer);
  }
  const isReleased = await mayAnswer();
  if (!isReleased) return sendError(response, { status: 400, message: "The scenario is over." }, format);
  if (reply.kind === "error") return sendError(response, reply, format);
  if (reply.kind === "raw") {
    if (reply.body === null) return response.destroy();
    return response.writeHead(200, { "content-type": "application/json" }).end(reply.body);
  }
  const answer = answerOf(reply, number);
  if (question.stream) return sendStream(response, format.streamEvents(question, answer), "stop", async () => true);
  return sendJson(response, 200, format.wholeBody(question, answer));
}
