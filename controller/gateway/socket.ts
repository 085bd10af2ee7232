/** A scenario's WebSocket to the server. */
import { connect } from "node:net";
import { WebSocket } from "ws";
import { type Endpoint, headersOf, readAnswer } from "../http.ts";
import { type Connection, type ConnectionListener, NORMAL_CLOSURE } from "./connection.ts";

export interface Handshake {
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly protocols: string[];
}

const SWITCHING_PROTOCOLS = 101;

/** `limit` is the size of the largest frame, or of the body of a refusal. */
export function openSocket(
  { url, socketPath }: Endpoint,
  { path, headers, protocols }: Handshake,
  limit: number,
  listener: ConnectionListener,
): Connection {
  const viaUnixSocket = socketPath ? { createConnection: () => connect(socketPath) } : {};
  const options = { headers, maxPayload: limit, perMessageDeflate: false, ...viaUnixSocket };
  const socket = new WebSocket(url + path, protocols, options);
  socket.on("upgrade", (response) => {
    socket.on("open", () => listener.opened({ status: SWITCHING_PROTOCOLS, headers: headersOf(response) }));
  });
  socket.on("message", (data: Buffer, binary) => listener.frame(data, binary ? { binary } : {}));
  socket.on("close", listener.closed);
  socket.on("error", (error) => {
    listener.broken(error);
    socket.terminate();
  });
  socket.on("unexpected-response", (_request, response) => {
    void readAnswer(response, limit)
      .then(listener.refused, listener.broken)
      .finally(() => socket.terminate());
  });
  return {
    send(data) {
      if (socket.readyState === WebSocket.OPEN) socket.send(data);
    },
    stall: () => socket.pause(),
    // Nothing that the socket does from here on is recorded, so the socket gets only a second to close.
    close() {
      socket.close(NORMAL_CLOSURE);
      setTimeout(() => socket.terminate(), 1000).unref();
    },
  };
}
