/** The two event sockets behind one interface, for the promises that both sockets make. */

import {
  all,
  broken,
  each,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Schema,
  type Seen,
  type Socket,
  unobserved,
} from "../../kit/index.ts";
import { noteOf } from "../checks.ts";
import { type Chat, carrying, eventIn } from "../client.ts";
import { describe, type HistoryEvent, history, sameEvent } from "../history.ts";
import { Event, Frame } from "../schemas.ts";

export interface Channel {
  readonly family: "WS" | "LEGACY";
  readonly name: string;
  readonly route: string;
  readonly schema: Schema<Frame | Event>;
  /** With `past`, the socket replays the whole history. Otherwise it gets only new events. */
  open(chat: Chat, label: string, past: boolean): Promise<Socket<Frame | Event>>;
}

export const SESSION: Channel = {
  family: "WS",
  name: "session socket",
  route: "/sockets/session",
  schema: Frame,
  open: (chat, label, past) => chat.session(label, past ? -1 : undefined),
};

export const LEGACY: Channel = {
  family: "LEGACY",
  name: "legacy socket",
  route: "/sockets/events",
  schema: Event,
  open: (chat, label, past) => chat.legacy(label, past ? undefined : ""),
};

/** The saved events that a socket carried. Legacy frames have no `seq`, so the event's index in the history is used. */
export function received(record: Observed, { schema }: Channel, label: string): HistoryEvent[] {
  const places = new Map(history(record, "saved").events.map(({ event, seq }) => [event.id, seq]));
  return record.frames(label, schema).flatMap(({ value: frame, at }) => {
    const event = eventIn(frame);
    const seq = frame.type === "durable" ? (frame.seq as number) : places.get(event?.id ?? "");
    return event && seq !== undefined ? [{ seq, event, at }] : [];
  });
}

/** The socket carried each saved event from the `seq` `from` up to the last message, which is the scenario's fence. */
export function delivers(record: Observed, channel: Channel, label: string, from = 0): Finding {
  const { events } = history(record, "saved");
  const fence = events.findLastIndex(({ event }) => event.kind === "MessageEvent");
  const got = new Map(received(record, channel, label).map((each) => [each.seq, each]));
  const close = record.labelled("close", label)[0]?.seq;
  return each(events.slice(from, fence + 1), (saved) => {
    const frame = got.get(saved.seq);
    return frame
      ? sameEvent(saved, frame)
      : broken(`${describe(saved)} on the socket "${label}"`, "no such frame", saved.at, close);
  });
}

export function neverTwice(record: Observed, channel: Channel, label: string): Finding {
  const first = new Map<number, number>();
  return each(received(record, channel, label), (frame) => {
    const earlier = first.get(frame.seq);
    first.set(frame.seq, frame.at);
    return earlier === undefined
      ? HOLDS
      : broken(`${describe(frame)} once on "${label}"`, "it twice", earlier, frame.at);
  });
}

export function exactlyOnce(record: Observed, channel: Channel, label: string, from = 0): Finding {
  const early = received(record, channel, label).find(({ seq }) => seq < from);
  const nothingEarly = early ? broken(`no event before seq ${from} on "${label}"`, describe(early), early.at) : HOLDS;
  return all(delivers(record, channel, label, from), neverTwice(record, channel, label), nothingEarly);
}

/**
 * The server ended the socket, or never opened it, before the scenario gave up on it. A server that closes every socket
 * does that too, so the rule also needs the proof that a socket works.
 */
export function wasClosed(record: Observed, label: string): Finding {
  if ((["closed", "broken", "reply"] as const).some((kind) => record.labelled(kind, label).length > 0)) return HOLDS;
  const gaveUp = record.labelled("close", label)[0] ?? unobserved(`the end of the socket "${label}"`);
  return broken(`the socket "${label}" to be closed`, "the socket open and silent", gaveUp.seq);
}

/** The proof that a socket works: it carried the note with this label. */
export function carriedNote(record: Observed, { schema }: Channel, label: string, note: string): Finding {
  const carried = record.frames(label, schema).some(({ value }) => carrying(noteOf(record, note))(value));
  return proof(`the message "${note}" on the socket "${label}"`, carried);
}

function frameWith(record: Observed, { schema }: Channel, label: string, text: string): Seen<unknown> | undefined {
  return record.frames(label, schema).find(({ value }) => carrying(text)(value));
}

/** A message with this text came on the socket. */
export function gotMessage(record: Observed, channel: Channel, label: string, text: string): Finding {
  if (frameWith(record, channel, label, text)) return HOLDS;
  const end = record.labelled("closed", label)[0] ?? record.labelled("close", label)[0];
  return broken(`${text} on the socket "${label}"`, "no such frame", end?.seq);
}

/** No message with this text came on the socket. */
export function gotNoMessage(record: Observed, channel: Channel, label: string, text: string): Finding {
  const frame = frameWith(record, channel, label, text);
  return frame ? broken(`no ${text} on the socket "${label}"`, "a frame that has it", frame.at) : HOLDS;
}
