/** What a socket of an explored sequence must have delivered. */
import { broken, type Observed } from "../../kit/index.ts";
import { eventIn } from "../client.ts";
import { describe, type Events, type HistoryEvent, history, sameEvent } from "../history.ts";
import { LEGACY, SESSION } from "../sockets/channel.ts";
import type { Played } from "./sequence.ts";
import type { Report } from "./state.ts";

export type Connection = Played & { do: "connect" };

/**
 * Events can land while a socket connects, so the first event that it may deliver can come before the first that it
 * must.
 */
function firstEvents(record: Observed, { label }: Connection): { allowed: number; owed: number } {
  const path = record.labelled("open", label)[0]?.path ?? "";
  const cursor = path.includes("resend_mode=all") ? "-1" : /after_seq=(-?\d+)/.exec(path)?.[1];
  if (cursor === undefined) return { allowed: 0, owed: history(record, `${label}:history`).events.length };
  return { allowed: Number(cursor) + 1, owed: Number(cursor) + 1 };
}

/**
 * `saved` was read before the socket was closed. A stalled socket owes no event, but what it delivered must be right.
 */
export function checkSocket(record: Observed, connection: Connection, saved: Events, report: Report): void {
  const { label, socket } = connection;
  const seqById = new Map(saved.events.map(({ event, seq }) => [event.id, seq]));
  const { allowed, owed } = firstEvents(record, connection);
  const { schema } = socket === "session" ? SESSION : LEGACY;
  const delivered = new Map<number, HistoryEvent>();
  let highest = -1;
  let replaying = socket === "session";
  for (const { value: frame, at } of record.frames(label, schema)) {
    // A snapshot ends the replay.
    if (frame.type === "transient") replaying = false;
    if (replaying && frame.type === "delta")
      report("socket-equals-history", broken("no delta in a replay", "a delta", at));
    const event = eventIn(frame);
    const seq = frame.type === "durable" ? (frame.seq as number) : seqById.get(event?.id ?? "");
    if (!event || seq === undefined) continue;
    const placed = { seq, event, at };
    const earlier = delivered.get(seq);
    const stored = saved.events[seq];
    if (stored) report("socket-equals-history", sameEvent(stored, placed));
    if (seq < allowed) report("socket-equals-history", broken(`no event before seq ${allowed}`, describe(placed), at));
    if (earlier) report("socket-never-repeats", broken(`${describe(placed)} once`, "it twice", earlier.at, at));
    else if (seq < highest)
      report("live-order", broken(`seq ${seq} before ${highest}`, "it after", delivered.get(highest)?.at, at));
    delivered.set(seq, placed);
    highest = Math.max(highest, seq);
  }

  const isStalled = record.labelled("stall", label).length > 0;
  const lost = saved.events.slice(owed).find(({ seq }) => !delivered.has(seq));
  if (isStalled || !lost) return;
  const closedAt = record.labelled("close", label)[0]?.seq;
  report(
    "socket-equals-history",
    broken(`${describe(lost)} on the socket "${label}"`, "no such frame", lost.at, closedAt),
  );
}
