import { Client, type Dispatcher } from "undici";
import { readUpTo } from "../evidence-schema/wire.ts";

/** A base URL with no slash at its end, and the Unix socket that leads there, if it is not reached over TCP. */
export interface Endpoint {
  readonly url: string;
  readonly socketPath?: string;
}

export interface Answer {
  readonly status: number;
  readonly headers: object;
  readonly body: Buffer;
}

type Request = Pick<Dispatcher.RequestOptions, "method" | "path" | "headers" | "body">;

/**
 * One request on a connection of its own, so that no reused connection can fail it. Nothing is retried,
 * followed or unpacked: the answer is what the server sent.
 */
export async function exchange(to: Endpoint, request: Request, limit: number, signal: AbortSignal): Promise<Answer> {
  const { origin } = new URL(to.url);
  const client = new Client(origin, { socketPath: to.socketPath, headersTimeout: 0, bodyTimeout: 0 });
  const hangUp = (): void => void client.destroy(signal.reason);
  signal.addEventListener("abort", hangUp);
  try {
    signal.throwIfAborted();
    const response = await client.request({ ...request, path: to.url.slice(origin.length) + request.path });
    const body = await readUpTo(response.body, limit);
    if (!body) throw new Error(`a body over ${limit} bytes`);
    return { status: response.statusCode, headers: response.headers, body };
  } finally {
    signal.removeEventListener("abort", hangUp);
    await client.destroy();
  }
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
