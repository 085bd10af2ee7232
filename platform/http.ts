/** One bounded exchange with a service: the controller, GitHub, OpenHands Cloud or a webhook. */
import type { IncomingHttpHeaders } from "node:http";
import { Readable } from "node:stream";
import { messageOf } from "../evidence-schema/blocked.ts";
import { readUpTo } from "./streams.ts";

export const MAX_TRANSFER_BYTES = 2 ** 28;

export interface Call {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** A buffer is sent as a gzip archive, and any other value as JSON. */
  readonly body?: object | undefined;
  /** The time limit for the whole exchange. */
  readonly seconds?: number;
}

export interface Reply {
  readonly status: number;
  readonly headers: { get(name: string): string | null };
  readonly body: Buffer;
}

/** undici is slow to load, and most commands make no request. */
function loadAgents(): Promise<typeof import("./http-agents.ts")> {
  return import("./http-agents.ts");
}

function encode(body: object | undefined): { content?: Buffer | string; headers: Record<string, string> } {
  if (body === undefined) return { headers: {} };
  if (Buffer.isBuffer(body)) return { content: body, headers: { "content-type": "application/gzip" } };
  return { content: JSON.stringify(body), headers: { "content-type": "application/json" } };
}

/** `fetch` wraps each error in another that says only "fetch failed". */
function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}

/** Throws when there is no whole reply. A redirect is not followed, so a key goes only to the address in `url`. */
export async function call(url: string, { method = "GET", headers, body, seconds = 60 }: Call = {}): Promise<Reply> {
  const { agentFor, fetch } = await loadAgents();
  const encoded = encode(body);
  try {
    const response = await fetch(url, {
      method,
      headers: { ...encoded.headers, ...headers },
      body: encoded.content,
      redirect: "manual",
      signal: AbortSignal.timeout(seconds * 1000),
      dispatcher: agentFor(new URL(url)),
    });
    const content = await readUpTo(Readable.from(response.body ?? []), MAX_TRANSFER_BYTES);
    if (!content) throw new Error(`the reply is over ${MAX_TRANSFER_BYTES} bytes`);
    return { status: response.status, headers: response.headers, body: content };
  } catch (error) {
    throw new Error(messageOf(rootCause(error)));
  }
}

export interface HandshakeReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
}

/** Sends a WebSocket handshake that has no key, reads the head of the reply, and hangs up. */
export async function tryHandshake(address: string, seconds: number): Promise<HandshakeReply> {
  const { agentFor } = await loadAgents();
  const url = new URL(address);
  const request = { origin: url.origin, path: url.pathname, method: "GET", upgrade: "websocket" };
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`no answer in ${seconds} s`)), seconds * 1000).unref();
    agentFor(url).dispatch(
      { ...request, headers: { "sec-websocket-version": "13" }, headersTimeout: seconds * 1000 },
      {
        onRequestStart: () => {},
        onRequestUpgrade(_controller, status, headers, socket) {
          resolve({ status, headers });
          socket.destroy();
        },
        onResponseStart(controller, status, headers) {
          resolve({ status, headers });
          controller.abort(new Error("the body is not wanted"));
        },
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}

/** The status and the start of the body, for a message. */
export function gist({ status, body }: Reply): string {
  return `${status} ${body.toString("utf8", 0, 300)}`.trim();
}
