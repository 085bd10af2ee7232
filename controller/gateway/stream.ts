/** A scenario's request whose reply is a stream. */
import type { IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { type Endpoint, headersOf, type Request, readAnswer, withResponse } from "../http.ts";
import { ABNORMAL_CLOSURE, type Connection, type ConnectionListener, NORMAL_CLOSURE } from "./connection.ts";
import { FrameCutter, type StreamFormat } from "./stream-frames.ts";

type Limits = Configuration["limits"];

async function readFrames(
  response: IncomingMessage,
  format: StreamFormat,
  limits: Limits,
  listener: ConnectionListener,
): Promise<void> {
  const cutter = new FrameCutter(format, limits.message);
  let bytes = 0;
  response.on("data", (chunk: Buffer) => {
    try {
      for (const frame of cutter.cut(chunk)) listener.frame(frame, format === "sse" ? { sse: true } : {});
      // Empty lines make no frame, so the record's own limit would never stop them.
      bytes += chunk.length;
      if (bytes > limits.scenario) throw new Error(`a stream over ${limits.scenario} bytes`);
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

export function openStream(
  to: Endpoint,
  request: Request & { readonly format: StreamFormat },
  limits: Limits,
  listener: ConnectionListener,
): Connection {
  const hangUp = new AbortController();
  let stream: IncomingMessage | undefined;
  withResponse(to, request, hangUp.signal, async (response) => {
    const status = response.statusCode ?? 0;
    if (status >= 300) return listener.refused(await readAnswer(response, limits.message));
    stream = response;
    listener.opened({ status, headers: headersOf(response) });
    await readFrames(response, request.format, limits, listener);
  }).catch(listener.broken);
  return { stall: () => stream?.pause(), close: () => hangUp.abort() };
}
