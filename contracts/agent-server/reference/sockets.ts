/** Lets a client in, and hands the client to its kind of socket. */
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { conversations } from "./conversation.ts";
import { isKey } from "./environment.ts";
import { faulty } from "./faults.ts";
import { ambushSocket } from "./hostile.ts";
import { parseArguments } from "./prompt.ts";
import { shellEvents } from "./server-routes.ts";
import { legacy, session } from "./subscriptions.ts";

const sockets = new WebSocketServer({ noServer: true });

function opens(key: unknown): boolean {
  return isKey(key) || (key === "" && faulty("socket-takes-empty-key"));
}

function serve(socket: WebSocket, kind: string, id: string, query: URLSearchParams): void {
  const conversation = conversations.get(id);
  if (kind === "bash-events") for (const event of shellEvents) socket.send(JSON.stringify(event));
  else if (conversation && kind === "session") session(socket, conversation, query);
  else if (conversation) legacy(socket, conversation, query);
  else if (!faulty("unknown-socket-stays-open")) socket.close(4004, "Conversation not found");
}

export function upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): void {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://server");
  const [, kind, id = ""] = /^\/sockets\/(session|events|bash-events)\/?(.*)$/.exec(pathname) ?? [];
  const key = searchParams.get("session_api_key") ?? request.headers["x-session-api-key"];
  const refused =
    (kind === "events" && faulty("legacy-refused")) ||
    (searchParams.has("session_api_key") && faulty("socket-ignores-query-key"));
  if (!kind || refused || (key !== undefined && !opens(key))) {
    stream.on("error", () => stream.destroy()).end("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    return;
  }
  sockets.handleUpgrade(request, stream, head, (socket) => {
    socket.on("error", () => socket.terminate());
    if (ambushSocket(socket)) return;
    if (opens(key)) serve(socket, kind, id, searchParams);
    else {
      socket.once("message", (data) => {
        const { type, session_api_key } = parseArguments(String(data)) ?? {};
        if ((type === "auth" && opens(session_api_key)) || faulty("socket-takes-any-frame"))
          serve(socket, kind, id, searchParams);
        else socket.close(4001, "Authentication failed");
      });
    }
  });
}
