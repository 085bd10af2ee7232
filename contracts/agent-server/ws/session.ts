/** Reads a session socket out of the record, and states what holds for every session socket. */
import { all, broken, type Finding, HOLDS, type Observed, type Rule, rule, unobserved } from "../../kit/index.ts";
import { describe, type Events, type HistoryEvent, history, sameEvent, sameEvents } from "../history.ts";
import { Frame } from "../schemas.ts";

export interface Session {
  /** The `after_seq` that the client asked for. */
  readonly cursor: number;
  /** The `seq` at which the server said that its replay would end, and the entry of that `sync` frame. */
  readonly mark: number;
  readonly markAt: number;
  /** Every durable frame up to the last frame that is within the mark. */
  readonly replay: Events;
  /** The durable frames past the mark. */
  readonly live: readonly HistoryEvent[];
}

export function session(record: Observed, label: string): Session {
  const frames = record.frames(label, Frame);
  const sync = frames.find(({ value }) => value.type === "sync");
  const cursor = /after_seq=(-?\d+)/.exec(record.labelled("open", label)[0]?.path ?? "")?.[1];
  if (sync?.value.type !== "sync" || cursor === undefined) unobserved(`the start of the socket "${label}"`);
  const mark = sync.value.through_seq ?? -1;
  const durable = frames.flatMap(({ value, at }) =>
    value.type === "durable" ? [{ seq: value.seq, event: value.event, at }] : [],
  );
  const length = durable.findLastIndex(({ seq }) => seq <= mark) + 1;
  const replay = { events: durable.slice(0, length), end: durable[length]?.at ?? sync.at };
  return { cursor: Number(cursor), mark, markAt: sync.at, replay, live: durable.filter(({ seq }) => seq > mark) };
}

/**
 * The socket replayed exactly the saved events from its cursor to its mark. Events can land at any time, so the history
 * is read twice: "before" the socket opens, which the mark must cover, and "saved" afterwards, which must cover the
 * mark.
 */
export function replaysHistory(record: Observed, label: string): Finding {
  const before = history(record, "before");
  const saved = history(record, "saved");
  const { cursor, mark, markAt, replay } = session(record, label);
  if (mark < before.events.length - 1) {
    return broken(`a replay through seq ${before.events.length - 1}`, `a replay through ${mark}`, before.end, markAt);
  }
  if (mark >= saved.events.length) {
    return broken(`${mark + 1} saved events, as the socket says`, `${saved.events.length}`, markAt, saved.end);
  }
  if (mark < 0) unobserved("a saved event");
  const known = [...before.events, ...saved.events.slice(before.events.length)];
  return sameEvents(known.slice(cursor + 1, mark + 1), replay);
}

/** The live frames start right after the mark, and each is the saved event of its `seq`. Their order is not judged. */
export function continuesHistory(record: Observed, label: string): Finding {
  const saved = history(record, "saved");
  const { mark, markAt, live } = session(record, label);
  const [lowest] = live.toSorted((a, b) => a.seq - b.seq);
  if (!lowest) return broken(`a new event as seq ${mark + 1}`, `only numbers up to ${mark}`, markAt);
  const matches = live.map((frame): Finding => {
    const stored = saved.events[frame.seq];
    if (stored) return sameEvent(stored, frame);
    return broken(`${describe(frame)} in the history`, `${saved.events.length} saved events`, frame.at, saved.end);
  });
  return all(
    lowest.seq === mark + 1 ? HOLDS : broken(`seq ${mark + 1}`, `${lowest.seq}`, markAt, lowest.at),
    ...matches,
  );
}

function ascends({ live }: Session): Finding {
  if (live.length < 2) unobserved("two live frames");
  const inOrder = [...new Set(live.map(({ seq }) => seq))].sort((a, b) => a - b);
  const index = live.findIndex(({ seq }, place) => seq !== inOrder[place]);
  if (index < 0) return HOLDS;
  const expected = inOrder[index] ?? (inOrder.at(-1) as number) + 1;
  const late = live.find(({ seq }) => seq === expected);
  return broken(`seq ${expected}`, `${live[index]?.seq}`, live[index - 1]?.at, live[index]?.at, late?.at);
}

/**
 * Proposed, since the server's protocol notes do not promise this order.
 * A client that resumes from its last `seq` needs the order.
 */
export function liveOrder(first: string, ...rest: string[]): Rule {
  return rule({
    name: "live-order",
    promise: "On the session socket, live frames of saved events arrive in ascending order of `seq`",
    symptom: "The session socket delivered live events out of the order of their `seq`",
    severity: "medium",
    status: "proposed",
    wrongCases: ["live-reordered"],
    check: (record) => all(ascends(session(record, first)), ...rest.map((label) => ascends(session(record, label)))),
  });
}
