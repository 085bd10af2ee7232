import http, { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { readUpTo } from "../platform/streams.ts";

/** A base URL with no slash at its end, and the Unix socket that leads there, if TCP does not. */
export interface Endpoint {
  readonly url: string;
  readonly socketPath?: string;
}

export interface Answer {
  readonly status: number;
  readonly headers: object;
  readonly body: Buffer;
}

export interface Request {
  readonly method: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body?: string | Buffer | undefined;
}

const LOCAL_ERRORS: readonly unknown[] = ["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"];

/** Whether this machine ran short of something. Such an error must not be taken for the candidate's answer. */
export function isLocalError(error: unknown): boolean {
  return error instanceof Error && "code" in error && LOCAL_ERRORS.includes(error.code);
}

/** A header that came twice has both its values. */
export function headersOf({ headersDistinct }: IncomingMessage): object {
  return Object.fromEntries(
    Object.entries(headersDistinct).map(([name, values]) => [name, values?.length === 1 ? values[0] : values]),
  );
}

/** For a connection that ends with neither a reply nor an error, as after a 101. */
const HUNG_UP = new Error("socket hang up");

function responseTo(call: ClientRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    call
      .on("response", resolve)
      .on("error", reject)
      .on("close", () => reject(HUNG_UP));
  });
}

/**
 * One request on a connection of its own, so that no reused connection can fail it. Nothing is retried,
 * followed or unpacked: `read` gets what the server sent. The connection ends when `read` does, or at the signal.
 */
export async function withResponse<T>(
  to: Endpoint,
  request: Request,
  signal: AbortSignal,
  read: (response: IncomingMessage) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const url = new URL(to.url);
  const { method, body } = request;
  const headers: OutgoingHttpHeaders = { ...request.headers, connection: "keep-alive" };
  if (body?.length) headers["content-length"] = Buffer.byteLength(body);
  const path = to.url.slice(url.origin.length) + request.path;
  const call = (url.protocol === "https:" ? https : http).request(url, {
    method,
    path,
    headers,
    socketPath: to.socketPath,
    agent: false,
  });
  const hangUp = (): void => void call.destroy(signal.reason);
  signal.addEventListener("abort", hangUp);
  try {
    return await read(await responseTo(call.end(body)));
  } finally {
    signal.removeEventListener("abort", hangUp);
    call.destroy();
  }
}

export async function readAnswer(response: IncomingMessage, limit: number): Promise<Answer> {
  const body = await readUpTo(response, limit);
  if (!body) throw new Error(`a body over ${limit} bytes`);
  return { status: response.statusCode ?? 0, headers: headersOf(response), body };
}

export function exchange(to: Endpoint, request: Request, limit: number, signal: AbortSignal): Promise<Answer> {
  return withResponse(to, request, signal, (response) => readAnswer(response, limit));
}

/** The controller's own questions, for which the status is enough. */
export async function statusOf(
  to: Endpoint,
  path: string,
  headers: Record<string, string>,
  seconds: number,
): Promise<number> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error(`no answer in ${seconds} s`)), seconds * 1000).unref();
  try {
    return (await exchange(to, { method: "GET", path, headers }, 2 ** 20, silence.signal)).status;
  } finally {
    clearTimeout(timer);
  }
}
