/** A released client's only way out. It leads to the candidate, and each request, reply and frame on it is recorded. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { connect } from "node:net";
import { WebSocket, WebSocketServer } from "ws";
import { readUpTo } from "../../platform/streams.ts";
import { type Endpoint, exchange } from "../http.ts";

export interface Tap {
  readonly to: Endpoint;
  readonly limit: number;
  readonly signal: AbortSignal;
  record(what: string, data: Buffer): void;
  /** The server answered 5xx, or the connection to it failed with this error. */
  onTrouble(error?: unknown): void;
}

/** Leaves out the headers that describe one connection. The next connection sets its own. */
function headersToPass(headers: object): Record<string, string> {
  const ofConnection =
    /^(host|connection|keep-alive|upgrade|content-length|transfer-encoding|accept-encoding|sec-websocket-.*)$/;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !ofConnection.test(name)));
}

async function passRequest(
  { to, limit, signal, record, onTrouble }: Tap,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { method = "GET", url: path = "/" } = request;
  const body = await readUpTo(request, limit);
  record(`→ ${method} ${path}`, body ?? Buffer.alloc(0));
  const answer = await exchange(to, { method, path, headers: headersToPass(request.headers), body }, limit, signal);
  record(`← ${answer.status}`, answer.body);
  if (answer.status >= 500) onTrouble();
  response.writeHead(answer.status, headersToPass(answer.headers)).end(answer.body);
}

function passFrames(from: WebSocket, to: WebSocket, record: (data: Buffer) => void): void {
  from.on("error", () => to.terminate()).on("close", () => to.close());
  from.on("message", (data: Buffer, binary) => {
    record(data);
    to.send(data, { binary });
  });
}

export async function serveTap(path: string, tap: Tap): Promise<Server> {
  const { to, limit, record, onTrouble } = tap;
  const sockets = new WebSocketServer({ noServer: true, maxPayload: limit });
  const server = createServer((request, response) =>
    passRequest(tap, request, response).catch((error: unknown) => {
      onTrouble(error);
      response.destroy();
    }),
  );
  server.on("upgrade", (request, stream, head) => {
    record(`→ open ${request.url}`, Buffer.alloc(0));
    const options = { headers: headersToPass(request.headers), maxPayload: limit, perMessageDeflate: false };
    const far = new WebSocket(to.url + request.url, {
      ...options,
      createConnection: () => connect(to.socketPath ?? ""),
    });
    stream.on("error", () => far.terminate());
    far.on("error", (error) => {
      onTrouble(error);
      stream.destroy();
    });
    far.on("open", () =>
      sockets.handleUpgrade(request, stream, head, (near) => {
        passFrames(near, far, (data) => record("→ frame", data));
        passFrames(far, near, (data) => record("← frame", data));
      }),
    );
  });
  await once(server.listen(path), "listening");
  return server;
}
