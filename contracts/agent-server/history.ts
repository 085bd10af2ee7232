/** Reads a saved history out of the record, and compares runs of events. */
import { all, broken, difference, type Finding, HOLDS, type Observed, unobserved } from "../kit/index.ts";
import { answerTo } from "./answers.ts";
import { isMessageWith } from "./client.ts";
import { type Event, Page } from "./schemas.ts";

/** An event, its index in the history, and the record entry that shows the event. */
export interface HistoryEvent {
  readonly seq: number;
  readonly event: Event;
  readonly at: number;
}

/** Events in the order in which they came, and the entry after which no more could come. */
export interface Events {
  readonly events: readonly HistoryEvent[];
  readonly end: number;
}

/** What `Chat.history` read under this label. */
export function history(record: Observed, label: string): Events {
  const pages = record.bodies(label, Page);
  const last = pages.at(-1);
  if (!last || last.value.next_page_id) unobserved(`the last page of the history "${label}"`);
  const events = pages.flatMap(({ value, at }) => value.items.map((event) => ({ event, at })));
  return { events: events.map((item, seq) => ({ ...item, seq })), end: last.at };
}

export function describe({ seq, event }: HistoryEvent): string {
  return `seq ${seq} (${event.kind})`;
}

export function sameEvent(expected: HistoryEvent, found: HistoryEvent): Finding {
  const entries = [expected.at, found.at];
  if (expected.seq !== found.seq) return broken(describe(expected), describe(found), ...entries);
  if (expected.event.id !== found.event.id) {
    const name = ({ event }: HistoryEvent): string => `${event.kind} ${event.id}`;
    return broken(`${name(expected)} as seq ${expected.seq}`, name(found), ...entries);
  }
  const differs = difference(expected.event, found.event);
  if (!differs) return HOLDS;
  return broken(`${describe(expected)} with ${differs.path} ${differs.expected}`, differs.found, ...entries);
}

/** The same events, with the same content, in the same order, and no others. */
export function sameEvents(expected: readonly HistoryEvent[], found: Events): Finding {
  for (const [index, wanted] of expected.entries()) {
    const got = found.events[index];
    const finding = got ? sameEvent(wanted, got) : broken(describe(wanted), "no more events", wanted.at, found.end);
    if (finding.result !== "pass") return finding;
  }
  const extra = found.events[expected.length];
  return extra ? broken("no more events", describe(extra), extra.at) : HOLDS;
}

/** The history begins with the expected events. Later events may follow them. */
export function startsWithEvents(expected: readonly HistoryEvent[], found: Events): Finding {
  return sameEvents(expected, { ...found, events: found.events.slice(0, expected.length) });
}

/** The cue of the turn with this label. */
export function cueOf(record: Observed, turn: string): string {
  return record.labelled("script", turn)[0]?.cue ?? unobserved(`the turn "${turn}"`);
}

/** The history has the turn's question once, and after it the model's answer once. */
export function holdsTurn(record: Observed, turn: string, { events, end }: Events): Finding {
  const cue = cueOf(record, turn);
  const answer = answerTo(cue);
  const finishes = (event: Event): boolean => event.kind === "ActionEvent" && JSON.stringify(event).includes(answer);
  const questions = events.filter(({ event }) => event.source === "user" && isMessageWith(event, cue));
  const answers = events
    .slice(questions[0]?.seq)
    .filter(({ event }) => event.source === "agent" && (isMessageWith(event, answer) || finishes(event)));
  const once = (what: string, found: readonly HistoryEvent[]): Finding =>
    found.length === 1 ? HOLDS : broken(`${what} once`, `it ${found.length} times`, end, ...found.map(({ at }) => at));
  return all(once("the user's message in the history", questions), once("the model's answer after it", answers));
}
