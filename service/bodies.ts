/** How the service reads a request's body, and how it writes a reply. */
import type { IncomingMessage } from "node:http";
import type * as z from "zod";
import { Blocked, type BlockedCode, causeOf, orBlock, UsageError } from "../evidence-schema/blocked.ts";
import { readUpTo } from "../platform/streams.ts";

const MAX_JSON_BYTES = 2 ** 20;

/** Any other refusal is a 400. */
const STATUS_BY_CODE: Partial<Record<BlockedCode, number>> = {
  "token-refused": 401,
  "not-found": 404,
  "queue-full": 429,
  "internal-error": 500,
};

/** A body that declares a length over the limit is refused unread. Any other is read only as far as the limit. */
export async function readBytes(request: IncomingMessage, limit: number): Promise<Buffer> {
  const isDeclaredTooLong = Number(request.headers["content-length"]) > limit;
  const body = isDeclaredTooLong ? undefined : await readUpTo(request, limit);
  if (!body) throw new Blocked("request-refused", `The request is over ${limit} bytes.`);
  return body;
}

export async function readJson<T>(request: IncomingMessage, schema: z.ZodType<T>, limit = MAX_JSON_BYTES): Promise<T> {
  const body = await readBytes(request, limit);
  return orBlock("request-refused", "The request is malformed", () => schema.parse(JSON.parse(String(body))));
}

/** The connection is closed after each reply, so the rest of a refused body is never read. */
export function reply(status: number, body: Buffer | string, headers: Record<string, string>): Response {
  return new Response(body, { status, headers: { ...headers, "cache-control": "no-store", connection: "close" } });
}

export function jsonReply(value: object, status = 200): Response {
  return reply(status, JSON.stringify(value), { "content-type": "application/json" });
}

export function bytesReply(bytes: Buffer): Response {
  return reply(200, bytes, { "content-type": "application/octet-stream" });
}

export function gzippedHtmlReply(page: Buffer): Response {
  return reply(200, page, { "content-type": "text/html", "content-encoding": "gzip" });
}

export function errorReply(thrown: unknown): Response {
  const error = causeOf(thrown instanceof UsageError ? new Blocked("request-refused", thrown.message) : thrown);
  return jsonReply({ error }, STATUS_BY_CODE[error.code] ?? 400);
}
