import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { run } from "./agent.ts";
import { type Conversation, type Event, Message, newEvent } from "./conversation.ts";
import { spoil } from "./faults.ts";
import type { State } from "./state.ts";

interface Problem {
  readonly code: string;
  readonly detail: string;
}

/** A client may send a message as a frame, which starts a run. */
function takeMessages(socket: WebSocket, conversation: Conversation, complain: (problem: Problem) => void): void {
  socket.on("message", (data) => {
    try {
      conversation.receive(Message.parse(JSON.parse(data.toString())));
      void run(conversation);
    } catch (error) {
      complain({ code: error instanceof SyntaxError ? "JSONDecodeError" : "ValidationError", detail: String(error) });
    }
  });
}

function follow(socket: WebSocket, conversation: Conversation, toFrame: (event: Event, seq?: number) => string): void {
  const send = (event: Event, seq: number | undefined): void => socket.send(toFrame(event, seq));
  conversation.on("event", send);
  socket.on("close", () => conversation.off("event", send));
}

function firstReplayed({ faults, loaded }: Conversation, cursor: number): number {
  if (faults.has("restart-empties-replay")) return Math.max(cursor + 1, loaded);
  if (cursor < 0 || (faults.has("restart-ignores-cursor") && loaded > 0)) return 0;
  if (faults.has("resume-ignores-zero") && cursor === 0) return 0;
  if (faults.has("resume-repeats-cursor")) return cursor;
  return cursor + (faults.has("resume-skips-event") ? 2 : 1);
}

function liveNumber({ faults, loaded }: Conversation, seq: number): number {
  if (faults.has("restart-renumbers")) return seq - loaded;
  return faults.has("restart-skips-numbers") && loaded > 0 ? seq + 100 : seq;
}

function session(socket: WebSocket, conversation: Conversation, query: URLSearchParams): void {
  const { faults } = conversation;
  const durable = (event: Event, seq: number): string =>
    JSON.stringify({ type: "durable", seq: faults.has("frame-malformed") ? String(seq) : seq, event });
  const transient = (event: Event): string => JSON.stringify({ type: "transient", event });

  const cursor = query.has("after_seq") ? Number(query.get("after_seq")) : undefined;
  const past = faults.has("replay-ends-early") ? conversation.events.slice(0, -1) : conversation.events;
  socket.send(
    JSON.stringify({ type: "sync", from_seq: cursor, through_seq: past.length > 0 ? past.length - 1 : undefined }),
  );
  const replay = cursor === undefined ? [] : past.map(durable).slice(firstReplayed(conversation, cursor));
  for (const frame of spoil(replay, "replay", faults)) socket.send(frame);
  socket.send(transient(conversation.snapshot()));
  follow(socket, conversation, (event, seq) =>
    seq === undefined ? transient(event) : durable(event, liveNumber(conversation, seq)),
  );

  if (faults.has("error-broadcast")) conversation.on("socketError", (frame) => socket.send(frame));
  takeMessages(socket, conversation, (problem) => {
    const frame = JSON.stringify({ type: "error", ...problem });
    if (faults.has("error-stored")) conversation.append("ServerErrorEvent", "environment", problem);
    if (faults.has("error-broadcast")) conversation.emit("socketError", frame);
    else if (!faults.has("error-swallowed")) socket.send(frame);
  });
}

function legacy(socket: WebSocket, conversation: Conversation, query: URLSearchParams): void {
  const bare = (event: Event): string => JSON.stringify(event);
  socket.send(bare(conversation.snapshot()));
  const resend = query.get("resend_mode") === "all" ? conversation.events.map(bare) : [];
  for (const frame of spoil(resend, "legacy", conversation.faults)) socket.send(frame);
  follow(socket, conversation, bare);
  takeMessages(socket, conversation, (problem) =>
    socket.send(bare(newEvent("ServerErrorEvent", "environment", problem))),
  );
}

const sockets = new WebSocketServer({ noServer: true });

export function upgrade(state: State, request: IncomingMessage, stream: Duplex, head: Buffer): void {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://server");
  const [, kind, id = ""] = /^\/sockets\/(session|events)\/([^/]+)$/.exec(pathname) ?? [];
  const key = searchParams.get("session_api_key") ?? request.headers["x-session-api-key"];
  if (!kind || key !== state.sessionKey || (kind === "events" && state.faults.has("legacy-refused"))) {
    stream.on("error", () => stream.destroy()).end("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    return;
  }
  sockets.handleUpgrade(request, stream, head, (socket) => {
    socket.on("error", () => socket.terminate());
    const conversation = state.conversations.get(id);
    if (!conversation) socket.close(4004, "Conversation not found");
    else (kind === "session" ? session : legacy)(socket, conversation, searchParams);
  });
}
