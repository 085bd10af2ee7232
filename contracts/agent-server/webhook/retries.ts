/** A receiver that fails. It answers in the order of the requests, so each step waits until all is quiet. */
import {
  edit,
  equal,
  type Finding,
  type Observed,
  type ReceiverReply,
  type Rule,
  type RunningPeer,
  rule,
  type Stage,
} from "../../kit/index.ts";
import { endOf, entryNumberOf, noteOf } from "../checks.ts";
import type { Chat } from "../client.ts";
import { setTitle } from "./notices.ts";
import {
  allowHistory,
  allowNotices,
  allowText,
  DEFAULT_ATTEMPTS,
  NOTICES_PATH,
  type Receivers,
  receiver,
  SINGLE_ATTEMPTS,
} from "./receivers.ts";

const DROPPED = 0;

function outage(attempts: number): ReceiverReply[] {
  return Array.from({ length: attempts }, () => ({ status: 503 }));
}

function firstEventIdIn(body: string): string | undefined {
  return /"id":\s*"([^"]+)"/.exec(body)?.[1];
}

/** A message brings other events with it, and any of them may go out first. So this waits for any event's attempts. */
async function allowAttempts(peer: RunningPeer, count: number): Promise<void> {
  const attempts = new Map<string | undefined, number>();
  await peer.allow(({ path, body }) => {
    if (path === NOTICES_PATH) return false;
    const id = firstEventIdIn(body);
    attempts.set(id, (attempts.get(id) ?? 0) + 1);
    return attempts.get(id) === count;
  });
}

export async function failDeliveries(stage: Stage, { single }: Receivers, chat: Chat): Promise<void> {
  const untilQuiet = (): Promise<void> => allowHistory(single, chat, "all sent");
  await chat.note("quiet");
  await untilQuiet();

  await receiver(stage, "single", [{ status: 500 }, { drop: true }]);
  await allowText(single, await chat.note("retried"));
  await allowAttempts(single, SINGLE_ATTEMPTS);
  await untilQuiet();

  await receiver(stage, "single", outage(SINGLE_ATTEMPTS));
  await allowText(single, await chat.note("outlasts"));
  await allowAttempts(single, SINGLE_ATTEMPTS + 1);
  await untilQuiet();

  // The next event is queued while the first attempt waits for its refusal.
  await receiver(stage, "single", [{ status: 503, held: true }, ...outage(SINGLE_ATTEMPTS - 1)]);
  await allowText(single, await chat.note("earlier"));
  await chat.note("later");
  await single.release();
  await untilQuiet();
}

/** Until a deletion, `bounded` gets nothing but notices. `chat` has had three of them. */
export async function failNotices(stage: Stage, receivers: Receivers, chat: Chat): Promise<void> {
  const { bounded } = receivers;
  await receiver(stage, "bounded", [{ drop: true }, {}, ...outage(DEFAULT_ATTEMPTS)]);
  await setTitle(stage, "retried title", chat, "retried-title");
  await allowText(bounded, "retried-title", 2);
  await setTitle(stage, "refused title", chat, "refused-title");
  await allowText(bounded, "refused-title", DEFAULT_ATTEMPTS);
  await setTitle(stage, "last title", chat, "last-title");
  await allowText(bounded, "last-title");
  await allowNotices(receivers, chat, 6);
}

/** The receiver's answers to the first event that it refused after the step `from`, up to the step `until`. */
function answersAre(record: Observed, from: string, until: string, statuses: readonly number[]): Finding {
  const start = entryNumberOf(record, "request", from);
  const end = entryNumberOf(record, "request", until);
  const visits = record.visits("single").filter(({ at }) => at > start && at < end);
  const attempts = visits.map(({ value }) => ({ id: firstEventIdIn(value.body?.text ?? ""), status: value.status }));
  const refused = attempts.find(({ status }) => status !== 200);
  const value = attempts.filter(({ id }) => id === refused?.id).map(({ status }) => status);
  return equal("attempts to send the refused event that get", { value, at: end }, statuses);
}

export const retryRules: readonly Rule[] = [
  rule({
    name: "retries-events",
    promise: "After an error and a lost connection, a webhook gets the same event again, until it accepts the event",
    symptom: "After an error or a lost connection, an event was not sent to the webhook again until it was accepted",
    severity: "high",
    basis: "docs",
    wrongCases: [edit.drop("single", { contains: "{{nonce:retried}}", index: -1 })],
    check: (record) => answersAre(record, "retried", "outlasts", [500, DROPPED, 200]),
  }),
  rule({
    name: "event-outlasts-outage",
    promise: "An event that a webhook has refused at every attempt is sent again later, with no new event to prompt it",
    symptom: "An event that a webhook had refused throughout an outage was not sent again by itself afterwards",
    severity: "high",
    wrongCases: [edit.drop("single", { contains: "{{nonce:outlasts}}", index: -1 })],
    check: (record) => answersAre(record, "outlasts", "earlier", [503, 503, 503, 200]),
  }),
  rule({
    name: "order-after-outage",
    promise: "An event that a webhook has refused is delivered before the events that came after it",
    symptom: "An event that a webhook had refused was not delivered before the later events",
    severity: "medium",
    wrongCases: [
      [
        edit.replace("single", "{{nonce:earlier}}", "swapped"),
        edit.replace("single", "{{nonce:later}}", "{{nonce:earlier}}"),
        edit.replace("single", "swapped", "{{nonce:later}}"),
      ],
    ],
    check(record) {
      const texts = [noteOf(record, "earlier"), noteOf(record, "later")];
      const accepted = record.visits("single").filter(({ value }) => value.status === 200);
      const value = accepted.flatMap((visit) => texts.filter((text) => visit.value.body?.text.includes(text)));
      return equal("the accepted messages", { value, at: endOf(record) }, texts);
    },
  }),
  rule({
    name: "retries-notices",
    promise: "A webhook gets a notice again after a failure, at most num_retries times, and still gets the next notice",
    symptom: "A failed notice to a webhook was retried too often or not at all, or the next notice was lost",
    severity: "medium",
    basis: "docs",
    wrongCases: [
      edit.repeat("bounded", { contains: "refused-title", index: 0 }),
      edit.drop("bounded", "retried-title"),
    ],
    check(record) {
      const at = endOf(record);
      const sent = record.visits("bounded").filter(({ value }) => value.path === NOTICES_PATH);
      const attempts = sent.flatMap(({ value }) => {
        const title = /(retried|refused|last)-title/.exec(value.body?.text ?? "")?.[1];
        return title ? `${title} ${value.status}` : [];
      });
      const refusals = outage(DEFAULT_ATTEMPTS).map(({ status }) => `refused ${status}`);
      const expected = [`retried ${DROPPED}`, "retried 200", ...refusals, "last 200"];
      // Later steps send more notices with the last title.
      return equal("the notices and their answers", { value: attempts.slice(0, expected.length), at }, expected);
    },
  }),
];
