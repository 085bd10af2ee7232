/** What a socket of an explored sequence must have brought. */
import { broken, type Observed } from "../../kit/index.ts";
import { eventIn } from "../client.ts";
import { describe, type Events, history, type Placed, sameEvent } from "../history.ts";
import { LEGACY, SESSION } from "../sockets/channel.ts";
import type { Report } from "./model.ts";
import type { Played } from "./sequence.ts";

export type Connection = Played & { do: "connect" };

/** The first event that it may bring, and the first that it must. Events can land while it connects. */
function startOf(record: Observed, { label }: Connection): [may: number, must: number] {
  const path = record.labelled("open", label)[0]?.path ?? "";
  const cursor = path.includes("resend_mode=all") ? -1 : Number(/after_seq=(-?\d+)/.exec(path)?.[1]);
  return Number.isNaN(cursor) ? [0, history(record, `${label}:history`).events.length] : [cursor + 1, cursor + 1];
}

/** `saved` was read before the socket was closed. One that was stalled owes nothing, but what it brought must be right. */
export function checkSocket(record: Observed, connection: Connection, saved: Events, report: Report): void {
  const { label, socket } = connection;
  const places = new Map(saved.events.map(({ event, seq }) => [event.id, seq]));
  const [may, must] = startOf(record, connection);
  const got = new Map<number, Placed>();
  let [highest, replaying] = [-1, socket === "session"];
  for (const { value: frame, at } of record.frames(label, (socket === "session" ? SESSION : LEGACY).schema)) {
    // A snapshot ends the replay.
    replaying &&= frame.type !== "transient";
    if (replaying && frame.type === "delta") report("socket-equals-history", broken("no delta in a replay", "one", at));
    const event = eventIn(frame);
    const seq = frame.type === "durable" ? (frame.seq as number) : places.get(event?.id ?? "");
    if (!event || seq === undefined) continue;
    const [placed, earlier, stored] = [{ seq, event, at }, got.get(seq), saved.events[seq]];
    if (stored) report("socket-equals-history", sameEvent(stored, placed));
    if (seq < may) report("socket-equals-history", broken(`no event before seq ${may}`, describe(placed), at));
    if (earlier) report("socket-never-repeats", broken(`${describe(placed)} once`, "it twice", earlier.at, at));
    else if (seq < highest)
      report("live-order", broken(`seq ${seq} before ${highest}`, "it after", got.get(highest)?.at, at));
    got.set(seq, placed);
    highest = Math.max(highest, seq);
  }
  const lost =
    record.labelled("stall", label).length === 0 && saved.events.slice(must).find(({ seq }) => !got.has(seq));
  if (lost)
    report(
      "socket-equals-history",
      broken(
        `${describe(lost)} on the socket "${label}"`,
        "no such frame",
        lost.at,
        record.labelled("close", label)[0]?.seq,
      ),
    );
}
