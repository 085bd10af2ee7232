/** The WebSockets between roles. Each endpoint has a new key, which admits one connection. */
import { type ClientRequestArgs, createServer } from "node:http";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { WebSocket, WebSocketServer } from "ws";
import { hasBearerKey, newAccessKey } from "../evidence-schema/keys.ts";
import { addressOf, type HostPort, LOOPBACK, listen } from "./address.ts";
import { httpProxyFor, openTunnel } from "./proxy.ts";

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

/** TLS runs inside the tunnel, so the proxy sees no key. */
async function connectThrough(proxy: URL, target: URL): Promise<Duplex> {
  const { host, port } = addressOf(target);
  const socket = await openTunnel(proxy, { host, port });
  if (target.protocol !== "https:") return socket;
  return connectTls({ socket, host, servername: isIP(host) ? "" : host });
}

function proxyOptions(url: string): ClientRequestArgs {
  const target = new URL(url.replace(/^ws/i, "http"));
  const proxy = httpProxyFor(target);
  if (!proxy) return {};
  return {
    createConnection(_options, done) {
      connectThrough(proxy, target).then(
        (socket) => done(null, socket),
        // Node's types ask for a socket even beside an error.
        (error: Error) => done(error, undefined as never),
      );
      return undefined;
    },
  };
}

/** The socket that this gives is still connecting. It goes through the proxy that the environment names. */
export function connectWithKey(url: string, key: string): WebSocket {
  const headers = { authorization: `Bearer ${key}` };
  const limits = { handshakeTimeout: 10_000, maxPayload: MAX_MESSAGE_BYTES };
  return new WebSocket(url, { headers, ...limits, ...proxyOptions(url) });
}
