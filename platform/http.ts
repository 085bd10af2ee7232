/** One bounded exchange with a service: the controller, GitHub, OpenHands Cloud or a webhook. */
import { Readable } from "node:stream";
import { messageOf } from "../evidence-schema/blocked.ts";
import { readUpTo } from "./streams.ts";

export const MAX_TRANSFER_BYTES = 2 ** 28;

export interface Call {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Bytes go as they are, and anything else as JSON. */
  readonly body?: object | undefined;
  readonly seconds?: number;
}

export interface Reply {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

/** Throws when there is no whole reply. A redirect is not followed, so a key goes only where it was meant to. */
export async function call(url: string, { method = "GET", headers, body, seconds = 60 }: Call = {}): Promise<Reply> {
  const bytes = Buffer.isBuffer(body);
  try {
    const response = await fetch(url, {
      method,
      headers: { ...(body && { "content-type": bytes ? "application/gzip" : "application/json" }), ...headers },
      body: bytes ? body : JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(seconds * 1000),
    });
    const content = await readUpTo(Readable.from(response.body ?? []), MAX_TRANSFER_BYTES);
    if (!content) throw new Error(`the reply is over ${MAX_TRANSFER_BYTES} bytes`);
    return { status: response.status, headers: response.headers, body: content };
  } catch (error) {
    throw new Error(messageOf(error instanceof Error && error.cause ? error.cause : error));
  }
}

/** The status and the start of the body, for a message. */
export function gist({ status, body }: Reply): string {
  return `${status} ${body.toString("utf8", 0, 300)}`.trim();
}
