/** The events of one conversation, from its creation to its deletion, at each kind of receiver. */
import {
  all,
  broken,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  headersOf,
  type Observed,
  proof,
  type Rule,
  rule,
  type Stage,
} from "../../kit/index.ts";
import { always } from "../answers.ts";
import { endOf, entryNumberOf, noteOf } from "../checks.ts";
import { Chat, isMessageWith } from "../client.ts";
import { type HistoryEvent, history, sameEvents } from "../history.ts";
import { marker, noKeyIn, noSecretIn, staticSecret } from "../secret/markers.ts";
import {
  allowHistory,
  allowNotices,
  allowText,
  DEFAULT_BATCH_SIZE,
  deliveries,
  type ReceiverName,
  type Receivers,
  TIMED_BATCH_BYTES,
  WEBHOOKS,
} from "./receivers.ts";

/** The receivers whose queues have room for every event. */
const COMPLETE = ["single", "batched", "timed"] as const;

/** A streamed turn, in which the model calls a tool that does not exist, and then repeats a secret. */
export async function takeTurn(stage: Stage, receivers: Receivers): Promise<Chat> {
  const secret = marker(stage, "token");
  const settings = { secrets: { TOKEN: staticSecret(secret) }, user_id: "user-chat", tags: { automationid: "7" } };
  const chat = await Chat.start(stage, { tools: ["task_tracker"], llm: { stream: true }, settings });
  await allowNotices(receivers, chat, 1);
  const usage = { input: 600, output: 600 };
  await chat.turn("turn", always({ kind: "tool", name: "invented", arguments: "{}", usage }), (text) => ({
    kind: "stream",
    pieces: [text, ` ${secret}`],
    end: "stop",
  }));
  // The second snapshot of the state shows that the run is wholly over.
  await allowText(receivers.single, '"full_state"', 2);
  const fence = await chat.note("fence");
  await allowText(receivers.timed, fence);
  await allowHistory(receivers.single, chat, "saved");
  return chat;
}

/** Leaves out the snapshots of the state, which are not stored. */
function storedEventsAt(record: Observed, name: ReceiverName): HistoryEvent[] {
  const received = deliveries(record, name, "chat").flatMap(({ events, at }) => events.map((event) => ({ event, at })));
  return received.filter(({ event }) => event.key !== "full_state").map((item, seq) => ({ ...item, seq }));
}

function savedEvents(record: Observed): readonly HistoryEvent[] {
  const { events } = history(record, "saved");
  return events;
}

function hasFence(record: Observed): Finding {
  const isSaved = savedEvents(record).some(({ event }) => isMessageWith(event, noteOf(record, "fence")));
  return proof("the last message in the history", isSaved);
}

function sortedById(events: readonly HistoryEvent[]): HistoryEvent[] {
  const sorted = events.toSorted((a, b) => (a.event.id < b.event.id ? -1 : 1));
  return sorted.map((item, seq) => ({ ...item, seq }));
}

export const deliveryRules: readonly Rule[] = [
  rule({
    name: "each-event-once",
    promise: "A webhook gets each stored event of a conversation once and unchanged, and no piece of a streamed answer",
    symptom: "A webhook did not get each stored event once and unchanged, or got a piece of a streamed answer",
    severity: "high",
    basis: "docs",
    wrongCases: [
      edit.repeat("single", "AgentErrorEvent"),
      edit.drop("timed", "SystemPromptEvent"),
      edit.replace("batched", "東京", "??"),
    ],
    check(record) {
      const end = endOf(record);
      const saved = sortedById(savedEvents(record));
      const haveAll = each(COMPLETE, (name) =>
        sameEvents(saved, { events: sortedById(storedEventsAt(record, name)), end }),
      );
      return all(hasFence(record), haveAll);
    },
  }),
  rule({
    name: "events-in-order",
    promise: "A webhook gets the events of a conversation in the order of its history",
    symptom: "A webhook got a conversation's events out of order",
    severity: "medium",
    status: "proposed",
    wrongCases: [{ release: "1.57.0" }, edit.swap("single", "AgentErrorEvent")],
    check(record) {
      const end = endOf(record);
      const inOrder = each(COMPLETE, (name) =>
        sameEvents(savedEvents(record), { events: storedEventsAt(record, name), end }),
      );
      return all(hasFence(record), inOrder);
    },
  }),
  rule({
    name: "headers",
    promise: "Each request to a webhook is a POST of JSON with the server's key and only that webhook's own headers",
    symptom: "A request to a webhook was no POST of JSON, lacked its key or headers, or had another webhook's headers",
    severity: "high",
    wrongCases: [
      edit.header("single", "x-deployment", null),
      edit.header("timed", "x-deployment", "made-up"),
      edit.header("batched", "x-session-api-key", null),
    ],
    check: (record) =>
      each(WEBHOOKS, (name) =>
        each(record.visits(name), ({ value, at }) => {
          const headers = headersOf(value);
          const names = ["content-type", "x-session-api-key", "x-deployment"];
          const found = [value.method, ...names.map((header) => headers.get(header))];
          const own = name === "single" ? "made-up" : null;
          const expected = ["POST", "application/json", "{{session-key}}", own];
          return equal(`at "${name}" the method and ${names.join(", ")}`, { value: found, at }, expected);
        }),
      ),
  }),
  rule({
    name: "batch-size",
    promise: "A webhook's events wait until its buffer is full, and no batch has more events than the buffer holds",
    symptom: "A webhook's events were sent before its buffer was full, or in too large a batch",
    severity: "low",
    basis: "docs",
    wrongCases: [edit.remove("batched", "0", "SystemPromptEvent")],
    check(record) {
      const sizes = [
        { name: "single", size: 1 },
        { name: "batched", size: DEFAULT_BATCH_SIZE },
      ] as const;
      return each(sizes, ({ name, size }) =>
        each(deliveries(record, name, "chat"), ({ events, at }, index) => {
          // Events that gather during a request are all sent after it, so a later batch need not be full.
          const fits = index === 0 ? events.length === size : events.length <= size;
          return fits ? HOLDS : broken(`a batch of ${size} at "${name}"`, `${events.length} events`, at);
        }),
      );
    },
  }),
  rule({
    name: "batch-bytes",
    promise: "A request to a webhook is larger than max_batch_bytes only if it has a single event",
    symptom: "A request with several events to a webhook was larger than max_batch_bytes",
    severity: "medium",
    basis: "docs",
    wrongCases: [
      edit.field(
        "timed",
        "1",
        { id: "1", kind: "PauseEvent", source: "user", timestamp: "2026-01-01T00:00:00" },
        "SystemPromptEvent",
      ),
    ],
    check(record) {
      const large = deliveries(record, "timed", "chat").filter(
        ({ visit }) => (visit.body?.text.length ?? 0) > TIMED_BATCH_BYTES,
      );
      return all(
        each(large, ({ events, at }) => equal("as the number of events", { value: events.length, at }, 1)),
        proof("an event that is larger than the limit", large.length > 0),
      );
    },
  }),
  rule({
    name: "timer-flushes",
    promise: "A webhook gets the events of a buffer that is not full once flush_delay has passed",
    symptom: "A webhook did not get its buffered events once flush_delay had passed",
    severity: "high",
    basis: "docs",
    wrongCases: [edit.move("timed", "delete", "{{nonce:fence}}")],
    check(record) {
      const fence = noteOf(record, "fence");
      const waitedUntil = entryNumberOf(record, "request", "saved");
      const sent = storedEventsAt(record, "timed").find(({ event }) => isMessageWith(event, fence));
      const isInTime = sent !== undefined && sent.at < waitedUntil;
      return isInTime ? HOLDS : broken(`the message ${fence} at "timed"`, "none in time", waitedUntil);
    },
  }),
  rule({
    name: "no-secret-in-body",
    promise: "The body of a request to a webhook has no secret and no key, even where the model has repeated one",
    symptom: "A secret or a key was in the body of a request to a webhook",
    severity: "critical",
    wrongCases: [
      edit.replace("single", "<secret-hidden>", "marker-token-{{nonce:token}}"),
      edit.field("timed", "agent.llm.api_key", "{{provider-key}}", '"created_at"'),
    ],
    check(record) {
      const bodies = WEBHOOKS.flatMap((name) =>
        record.visits(name).map(({ value, at }) => ({ content: value.body ?? { text: "" }, what: `"${name}"`, at })),
      );
      const showsMask = bodies.some(({ content }) => /answer-\w+ <secret-hidden>/.test(content.text));
      return all(noSecretIn(bodies), noKeyIn(bodies), proof("the answer that had the secret", showsMask));
    },
  }),
];
