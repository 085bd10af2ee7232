/** A receiver that fails. It answers in the order of the requests, so each step waits until all is quiet. */
import { edit, equal, type Finding, type Observed, type Rule, rule, type Stage } from "../../kit/index.ts";
import { endOf, noteOf } from "../checks.ts";
import type { Chat } from "../client.ts";
import { setTitle } from "./notices.ts";
import { allowText, NOTICES_PATH, type Receivers, receiver, SINGLE_ATTEMPTS } from "./receivers.ts";

const DROPPED = 0;
const OUTAGE = Array.from({ length: SINGLE_ATTEMPTS }, () => ({ status: 503 }));

export async function failDeliveries(stage: Stage, { single }: Receivers, chat: Chat): Promise<void> {
  await allowText(single, await chat.note("quiet"));

  await receiver(stage, "single", [{ status: 500 }, { drop: true }]);
  await allowText(single, await chat.note("retried"), SINGLE_ATTEMPTS);

  await receiver(stage, "single", OUTAGE);
  await allowText(single, await chat.note("outlasts"), SINGLE_ATTEMPTS + 1);

  // The next event is queued while the first attempt waits for its refusal.
  await receiver(stage, "single", [{ status: 503, held: true }, ...OUTAGE.slice(1)]);
  await allowText(single, await chat.note("earlier"));
  const later = await chat.note("later");
  await single.release();
  await allowText(single, later);

  await receiver(stage, "single", [{ drop: true }]);
  await setTitle(stage, "retried title", chat, "retried-title");
  await allowText(single, "retried-title", 2);

  await receiver(stage, "single", OUTAGE);
  await setTitle(stage, "refused title", chat, "refused-title");
  await allowText(single, "refused-title", SINGLE_ATTEMPTS);
  await setTitle(stage, "last title", chat, "last-title");
  await allowText(single, "last-title");
}

/** The receiver's answers to the requests that have this text. */
function answersAre(record: Observed, text: string, statuses: number[]): Finding {
  const visits = record.visits("single").filter(({ value }) => value.body?.text.includes(text));
  const value = visits.map((visit) => visit.value.status);
  return equal(`attempts to send ${text} that get`, { value, at: endOf(record) }, statuses);
}

export const retryRules: readonly Rule[] = [
  rule({
    name: "retries-events",
    promise: "After an error and a lost connection, a webhook gets the same event again, until it accepts the event",
    basis: "docs",
    wrongCases: [edit.drop("single", { contains: "{{nonce:retried}}", index: -1 })],
    check: (record) => answersAre(record, noteOf(record, "retried"), [500, DROPPED, 200]),
  }),
  rule({
    name: "event-outlasts-outage",
    promise: "An event that a webhook has refused at every attempt is sent again later, with no new event to prompt it",
    wrongCases: [edit.drop("single", { contains: "{{nonce:outlasts}}", index: -1 })],
    check(record) {
      const text = noteOf(record, "outlasts");
      const nextEvent = record.reply("earlier").seq;
      const before = record
        .visits("single")
        .filter(({ value, at }) => at < nextEvent && value.body?.text.includes(text));
      const value = before.map((visit) => visit.value.status);
      return equal(`attempts to send ${text} that get`, { value, at: nextEvent }, [503, 503, 503, 200]);
    },
  }),
  rule({
    name: "order-after-outage",
    promise: "An event that a webhook has refused is delivered before the events that came after it",
    wrongCases: [edit.swap("single", { contains: "{{nonce:earlier}}", index: -1 })],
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
    basis: "docs",
    wrongCases: [edit.repeat("single", { contains: "refused-title", index: 0 }), edit.drop("single", "retried-title")],
    check(record) {
      const at = endOf(record);
      const sent = record.visits("single").filter(({ value }) => value.path === NOTICES_PATH);
      const attempts = sent.flatMap(({ value }) => {
        const title = /(retried|refused|last)-title/.exec(value.body?.text ?? "")?.[1];
        return title ? `${title} ${value.status}` : [];
      });
      const expected = ["retried 0", "retried 200", "refused 503", "refused 503", "refused 503", "last 200"];
      // Later steps send more notices with the last title.
      return equal("the notices and their answers", { value: attempts.slice(0, expected.length), at }, expected);
    },
  }),
];
