import {
  all,
  broken,
  each,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  rule,
  type Scenario,
  unobserved,
} from "../../kit/index.ts";
import { byFinishing, inText, thinking } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { Chat, get } from "../client.ts";
import { describe, type HistoryEvent, history, sameEvent } from "../history.ts";
import { Count, Event, Page } from "../schemas.ts";

/** TIME is the timestamp of the first action. */
const FILTERS = [
  "",
  "kind=MessageEvent",
  "kind=ActionEvent",
  "kind=NoSuchEvent",
  "source=user",
  "source=agent",
  "source=environment",
  "body=ANSWER-",
  `body=${encodeURIComponent('NAÏVE "東京"')}`,
  "body=no-such-text",
  "timestamp__gte=TIME",
  "timestamp__lt=TIME",
  "timestamp__gte=TIMEZ",
  "kind=MessageEvent&source=user&timestamp__gte=TIME",
];
const SEARCHES = FILTERS.flatMap((filter) => [
  `limit=4&${filter}`,
  `limit=7&sort_order=TIMESTAMP_DESC&${filter}`,
]).concat("limit=1&source=user");

/** The time that TIME stands for. */
function pivot(events: readonly Event[]): string {
  return events.find(({ kind }) => kind === "ActionEvent")?.timestamp ?? unobserved("an action");
}

function matches(event: Event, query: string, time: string): boolean {
  const text = (event.llm_message?.content ?? []).map((part) => part.text).join(" ");
  return query.split("&").every((pair) => {
    const [name, value = ""] = pair.split("=").map(decodeURIComponent);
    if (name === "kind" || name === "source") return event[name] === value;
    if (name === "body") return text.toLowerCase().includes(value.toLowerCase());
    if (name === "timestamp__gte") return event.timestamp >= time;
    if (name === "timestamp__lt") return event.timestamp < time;
    // The other parameters do not filter.
    return true;
  });
}

function expected(record: Observed, label: string, query: string): HistoryEvent[] {
  const { events } = history(record, label);
  const time = pivot(events.map(({ event }) => event));
  return events.filter(({ event }) => matches(event, query, time));
}

/** An event can land at any time, so only the events that were there before the search are compared. */
function agrees(record: Observed, query: string): Finding {
  const known = new Set(history(record, "before").events.map(({ event }) => event.id));
  const { events, end } = history(record, query);
  const found = events.filter(({ event }) => known.has(event.id));
  const wanted = expected(record, "before", query);
  if (query.includes("DESC")) wanted.reverse();
  const extra = found[wanted.length];
  return all(
    HOLDS,
    ...wanted.map((event, index) => {
      const got = found[index];
      if (got?.event.id === event.event.id) return sameEvent(event, { ...got, seq: event.seq });
      return broken(
        `${describe(event)} as result ${index + 1} of ${query}`,
        got?.event.kind ?? "no more",
        event.at,
        got?.at ?? end,
      );
    }),
    extra ? broken(`${wanted.length} results of ${query}`, `${found.length}`, extra.at) : HOLDS,
  );
}

function sourceOf(event: Event): string | undefined {
  if (event.kind === "MessageEvent") return JSON.stringify(event).includes("answer-") ? "agent" : "user";
  const sources: Record<string, string> = {
    ActionEvent: "agent",
    SystemPromptEvent: "agent",
    ObservationEvent: "environment",
    ConversationStateUpdateEvent: "environment",
  };
  return sources[event.kind];
}

export const eventFilters: Scenario = chatScenario({
  id: "PAGE-FILTER-001",
  title: "Every search and count of events agrees with the full history",
  scope:
    "Filters by kind, source, body and time, alone and together, in both orders and three page sizes, on a conversation with no run under way.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.turn("first", thinking("hm"), byFinishing);
    await chat.turn("second", inText);
    await chat.note("note");
    const events = await chat.history("before");
    const withTime = (query: string): string => query.replace(/=TIME(?!S)/, `=${pivot(events)}`);
    await Promise.all(SEARCHES.map((query) => chat.history(query, withTime(query))));
    await Promise.all(
      FILTERS.map((query) => stage.request(`count ${query}`, get(`${chat.path}/events/count?${withTime(query)}`))),
    );
    for (const { id } of events.slice(1, 7)) await stage.json("by id", get(`${chat.path}/events/${id}`), 200, Event);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "filters-agree",
      promise: "A filtered search of events gives exactly the matching events, in order, across pages",
      symptom: "A filtered search of events did not give exactly the matching events in order",
      severity: "medium",
      basis: "docs",
      wrongCases: ["filter-ignores-source", "body-filter-minds-case", "time-filter-inclusive", "page-skips-event"],
      check: (record) =>
        each(
          SEARCHES.filter((query) => !query.includes("DESC")),
          (query) => agrees(record, query),
        ),
    }),
    rule({
      name: "descending-agrees",
      promise: "A search of events in descending order gives exactly the matching events, newest first",
      symptom: "A search of events in descending order did not give exactly the matching events, newest first",
      severity: "medium",
      basis: "docs",
      wrongCases: ["descending-drops-first"],
      check: (record) =>
        each(
          SEARCHES.filter((query) => query.includes("DESC")),
          (query) => agrees(record, query),
        ),
    }),
    rule({
      name: "pages-are-full",
      promise: "Every page of events but the last has exactly `limit` events, and no page has more",
      symptom: "A page of events had more events than its `limit`, or fewer though it was not the last",
      severity: "low",
      basis: "docs",
      wrongCases: ["page-too-long"],
      check: (record) =>
        all(
          each(SEARCHES, (query) =>
            each(record.bodies(query, Page), ({ value: { items, next_page_id: next }, at }) => {
              const limit = Number(/limit=(\d+)/.exec(query)?.[1]);
              return equal(
                `in a page of ${query} the length`,
                { value: next ? items.length : Math.max(items.length, limit), at },
                limit,
              );
            }),
          ),
          proof(
            "a search with more than one page",
            SEARCHES.some((query) => record.bodies(query, Page).length > 1),
          ),
        ),
    }),
    rule({
      name: "counts-agree",
      promise: "A count of events equals the number of saved events that match the count's filter",
      symptom: "A count of events differed from the number of saved events that match its filter",
      severity: "medium",
      basis: "docs",
      wrongCases: ["count-ignores-filter"],
      check: (record) =>
        each(FILTERS, (query) =>
          equal(
            `for "${query}" the count`,
            record.body(`count ${query}`, Count),
            ...range(expected(record, "before", query).length, expected(record, "saved", query).length),
          ),
        ),
    }),
    rule({
      name: "lookup-agrees",
      promise: "Fetching an event by its id gives that event as it is in the history",
      symptom: "A read of an event by its id did not give that event as it is in the history",
      severity: "medium",
      basis: "docs",
      wrongCases: ["lookup-gives-neighbour"],
      check: (record) =>
        each(record.bodies("by id", Event), ({ value: event, at }, index) => {
          const saved = history(record, "before").events[index + 1] ?? unobserved("seven events");
          return sameEvent(saved, { seq: saved.seq, event, at });
        }),
    }),
    rule({
      name: "true-source",
      promise: "Each event names its true source: user, agent or environment",
      symptom: "An event named the wrong source among user, agent and environment",
      severity: "medium",
      basis: "docs",
      wrongCases: ["answer-claims-user"],
      check: (record) =>
        each(history(record, "saved").events, (placed) =>
          equal(
            `${describe(placed)} from`,
            { value: placed.event.source, at: placed.at },
            sourceOf(placed.event) ?? placed.event.source,
          ),
        ),
    }),
  ],
});

/** The numbers from `from` to `to`, both included. */
function range(from: number, to: number): number[] {
  return Array.from({ length: Math.max(to - from, 0) + 1 }, (_, index) => from + index);
}
