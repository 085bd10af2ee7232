/** The WebSockets between roles. Each endpoint has a new key, which admits one connection. */
import { createServer } from "node:http";
import { WebSocket, WebSocketServer } from "ws";
import { hasBearerKey, newAccessKey } from "../evidence-schema/keys.ts";
import { type HostPort, LOOPBACK, listen } from "./address.ts";

/** The largest message between roles: the largest body or frame, with every byte escaped twice. */
const MAX_MESSAGE_BYTES = 500 * 2 ** 20;

export interface KeyedListener {
  readonly url: string;
  readonly key: string;
  readonly connection: Promise<WebSocket>;
  close(): void;
}

export async function listenWithKey(address: HostPort = LOOPBACK): Promise<KeyedListener> {
  const key = newAccessKey();
  let isUsed = false;
  const server = createServer((_request, response) => response.writeHead(401).end());
  const url = `http://${await listen(server, address)}`;
  const sockets = new WebSocketServer({
    server,
    maxPayload: MAX_MESSAGE_BYTES,
    verifyClient: ({ req }, admit) => admit(!isUsed && hasBearerKey(req.headers.authorization, key), 401),
  });
  const connection = new Promise<WebSocket>((resolve) => {
    sockets.once("connection", (socket) => {
      isUsed = true;
      // An error is followed by `close`, which is what the roles act on.
      resolve(socket.on("error", () => socket.terminate()));
    });
  });
  const close = (): void => {
    for (const socket of sockets.clients) socket.terminate();
    server.close().closeAllConnections();
  };
  return { url, key, connection, close };
}

/** The socket that this gives is still connecting. */
export function connectWithKey(url: string, key: string): WebSocket {
  const headers = { authorization: `Bearer ${key}` };
  return new WebSocket(url, { headers, handshakeTimeout: 10_000, maxPayload: MAX_MESSAGE_BYTES });
}
