/** A scenario's request whose reply is a stream. */
import type { IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import { type Endpoint, headersOf, type Request, readAnswer, withResponse } from "../http.ts";
import { ABNORMAL_CLOSURE, type Connection, type ConnectionListener, NORMAL_CLOSURE } from "./connection.ts";
import { FrameCutter, type StreamFormat } from "./stream-frames.ts";

async function readFrames(
  response: IncomingMessage,
  format: StreamFormat,
  limit: number,
  listener: ConnectionListener,
): Promise<void> {
  const cutter = new FrameCutter(format, limit);
  response.on("data", (chunk: Buffer) => {
    try {
      for (const frame of cutter.cut(chunk)) listener.frame(frame, format === "sse" ? { sse: true } : {});
    } catch (error) {
      listener.broken(error);
      response.destroy();
    }
  });
  const code = await finished(response).then(
    () => NORMAL_CLOSURE,
    () => ABNORMAL_CLOSURE,
  );
  const rest = cutter.unfinished();
  // The last line of NDJSON needs no line break. An event needs its empty line, or a client discards the event.
  const isLastLine = format === "ndjson" && code === NORMAL_CLOSURE && rest.length > 0;
  if (isLastLine) listener.frame(rest, {});
  listener.closed(code, isLastLine ? Buffer.alloc(0) : rest);
}

/** `limit` is the size of the largest frame, or of the body of a refusal. */
export function openStream(
  to: Endpoint,
  request: Request & { readonly format: StreamFormat },
  limit: number,
  listener: ConnectionListener,
): Connection {
  const hangUp = new AbortController();
  let stream: IncomingMessage | undefined;
  withResponse(to, request, hangUp.signal, async (response) => {
    const status = response.statusCode ?? 0;
    if (status >= 300) return listener.refused(await readAnswer(response, limit));
    stream = response;
    listener.opened({ status, headers: headersOf(response) });
    await readFrames(response, request.format, limit, listener);
  }).catch(listener.broken);
  return { stall: () => stream?.pause(), close: () => hangUp.abort() };
}
