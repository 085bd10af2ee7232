/** The session socket and the legacy socket. */
import type { WebSocket } from "ws";
import { say } from "./agent.ts";
import type { Conversation, Progress } from "./conversation.ts";
import { MAX_FRAME_BYTES } from "./conversation-routes.ts";
import { faulty } from "./faults.ts";
import { type Event, Message, newEvent } from "./formats.ts";

const MAX_SUBSCRIBERS = 50;

/** The clients of one conversation. */
interface Audience {
  readonly sockets: Set<WebSocket>;
  /** How many clients have left. */
  left: number;
  /** Progress frames that a fault keeps for replay. */
  readonly progress: string[];
}

const audiences = new WeakMap<Conversation, Audience>();

function audienceOf(conversation: Conversation): Audience {
  const audience = audiences.get(conversation) ?? { sockets: new Set(), left: 0, progress: [] };
  audiences.set(conversation, audience);
  return audience;
}

interface Protocol {
  event(event: Event, seq: number | undefined): string | undefined;
  progress(progress: Progress): string | undefined;
  complain(problem: { code: string; detail: string }): void;
}

const mangle = (frame: string): string => frame.replace(/[^ -~]/gu, "?");

/** The ways to get a list of past events wrong, on each socket. */
const SPOILING = {
  replay: {
    drops: "replay-drops-event",
    repeats: "replay-repeats-event",
    reorders: "replay-reordered",
    alters: "replay-alters-event",
  },
  legacy: {
    drops: "legacy-drops-event",
    repeats: "legacy-repeats-event",
    reorders: "legacy-reordered",
    alters: "legacy-alters-event",
  },
} as const;

function spoil(frames: readonly string[], socket: keyof typeof SPOILING): readonly string[] {
  const { drops, repeats, reorders, alters } = SPOILING[socket];
  if (faulty("replay-stops-at-page")) return frames.slice(0, 100);
  if (faulty(drops)) return frames.toSpliced(3, 1);
  if (faulty(repeats)) return [...frames, ...frames.slice(-1)];
  if (faulty(reorders)) return frames.toSpliced(1, 2, ...frames.slice(1, 3).reverse());
  return faulty(alters) ? frames.map(mangle) : frames;
}

/** Sends new events until the socket closes. A client may send a message as a frame, which starts a run. */
function follow(socket: WebSocket, conversation: Conversation, protocol: Protocol): void {
  const audience = audienceOf(conversation);
  let joining = conversation.events.length > 0;
  /** How many times an event is sent: once, unless a fault drops or repeats the event. */
  const copies = ({ kind }: Event): number => {
    const first = joining;
    joining = false;
    if (first && faulty("joiner-misses-event")) return 0;
    if (kind === "ObservationEvent" && faulty("live-drops-event")) return 0;
    if (kind === "SystemPromptEvent" && audience.left > 0 && faulty("leaver-harms-others")) return 0;
    if (
      faulty("slow-client-blocks-others") &&
      [...audience.sockets].some(({ bufferedAmount }) => bufferedAmount > 2 ** 21)
    )
      return 0;
    return (first && faulty("joiner-gets-twice")) || (kind === "ActionEvent" && faulty("live-repeats-event")) ? 2 : 1;
  };
  const onEvent = (event: Event, seq: number | undefined): void => {
    const frame = protocol.event(event, seq);
    for (let left = copies(event); frame && left > 0; left -= 1)
      socket.send(faulty("live-alters-event") ? mangle(frame) : frame);
  };
  const onProgress = (progress: Progress): void => {
    const frame = protocol.progress(progress);
    if (frame) socket.send(frame);
  };
  const onDeleted = (): void => socket.close(4004, "Conversation deleted");
  audience.sockets.add(socket);
  conversation.on("event", onEvent).on("progress", onProgress).on("deleted", onDeleted);
  socket.on("close", () => {
    conversation.off("event", onEvent).off("progress", onProgress).off("deleted", onDeleted);
    audience.left += 1;
    if (!faulty("subscribers-leak")) audience.sockets.delete(socket);
  });
  socket.on("message", (data) => {
    try {
      const message = Message.parse(JSON.parse(data.toString()));
      if (!faulty("frame-messages-ignored")) say(conversation, message, true);
    } catch (error) {
      const problem = {
        code: error instanceof SyntaxError ? "JSONDecodeError" : "ValidationError",
        detail: String(error),
      };
      if (faulty("error-stored")) conversation.append("ServerErrorEvent", "environment", problem);
      protocol.complain(problem);
    }
  });
}

/** Closes the socket if the conversation has too many clients. Gives whether it did. */
function closeIfCrowded(socket: WebSocket, conversation: Conversation): boolean {
  const crowded = audienceOf(conversation).sockets.size >= MAX_SUBSCRIBERS;
  if (crowded) socket.close(1013, "Too many connections");
  return crowded;
}

function firstReplayed({ loaded }: Conversation, cursor: number): number {
  if (faulty("restart-empties-replay")) return Math.max(cursor + 1, loaded);
  if (cursor < 0 || (faulty("restart-ignores-cursor") && loaded > 0)) return 0;
  if (faulty("resume-ignores-zero") && cursor === 0) return 0;
  if (faulty("resume-repeats-cursor")) return cursor;
  return cursor + (faulty("resume-skips-event") ? 2 : 1);
}

function liveNumber({ loaded }: Conversation, seq: number): number {
  if (faulty("restart-renumbers")) return seq - loaded;
  return faulty("restart-skips-numbers") && loaded > 0 ? seq + 100 : seq;
}

export function session(socket: WebSocket, conversation: Conversation, query: URLSearchParams): void {
  const wasClosed = closeIfCrowded(socket, conversation);
  if (wasClosed) return;
  const durable = (event: Event, seq: number): string =>
    JSON.stringify({ type: "durable", seq: faulty("frame-malformed") ? String(seq) : seq, event });
  const transient = (event: Event): string => JSON.stringify({ type: "transient", event });
  const { progress } = audienceOf(conversation);

  const cursor = query.has("after_seq") ? Number(query.get("after_seq")) : undefined;
  const past = faulty("replay-ends-early") ? conversation.events.slice(0, -1) : conversation.events;
  socket.send(
    JSON.stringify({ type: "sync", from_seq: cursor, through_seq: past.length > 0 ? past.length - 1 : undefined }),
  );
  const replay = cursor === undefined ? [] : past.map(durable).slice(firstReplayed(conversation, cursor));
  for (const frame of [...spoil(replay, "replay"), ...progress]) {
    if (frame.length > MAX_FRAME_BYTES) socket.close(1013, "Frame too large");
    socket.send(frame);
  }
  socket.send(transient(conversation.snapshot()));

  if (faulty("error-broadcast")) conversation.on("socketError", (frame) => socket.send(frame));
  follow(socket, conversation, {
    event: (event, seq) => (seq === undefined ? transient(event) : durable(event, liveNumber(conversation, seq))),
    progress(step) {
      if (faulty("progress-replayed")) progress.push(JSON.stringify(step));
      return JSON.stringify(step);
    },
    complain(problem) {
      const frame = JSON.stringify({ type: "error", ...problem });
      if (faulty("error-broadcast")) conversation.emit("socketError", frame);
      else if (!faulty("error-swallowed")) socket.send(frame);
    },
  });
}

export function legacy(socket: WebSocket, conversation: Conversation, query: URLSearchParams): void {
  const wasClosed = closeIfCrowded(socket, conversation);
  if (wasClosed) return;
  const bare = (event: Event): string | undefined =>
    faulty("legacy-hides-errors") && event.kind === "AgentErrorEvent" ? undefined : JSON.stringify(event);
  const since = query.get("resend_mode") === "all" ? "" : (query.get("after_timestamp") ?? "9");
  const past = conversation.events.filter(
    ({ timestamp }) => timestamp > since || (timestamp === since && !faulty("since-is-exclusive")),
  );
  socket.send(JSON.stringify(conversation.snapshot()));
  const frames = past.flatMap((event) => bare(event) ?? []);
  for (const frame of spoil(frames, "legacy")) socket.send(frame);
  follow(socket, conversation, {
    event: bare,
    // `attempt` is what lets a client drop the deltas of a failed stream. The real server has no such field yet.
    progress: ({ content, attempt }) =>
      content && JSON.stringify(newEvent("StreamingDeltaEvent", "agent", { content, attempt })),
    complain: (problem) => socket.send(JSON.stringify(newEvent("ServerErrorEvent", "environment", problem))),
  });
}
