/** A deletion sends the events that are still queued. */
import {
  all,
  broken,
  each,
  edit,
  equal,
  HOLDS,
  proof,
  type Rule,
  rule,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { endOf, httpStatusIs } from "../checks.ts";
import { type Chat, remove } from "../client.ts";
import {
  allowNotices,
  allowRequests,
  allowText,
  BOUNDED_QUEUE_SIZE,
  DEFAULT_ATTEMPTS,
  deliveries,
  eventsPath,
  type Receivers,
  receiver,
} from "./receivers.ts";

/** The receiver has refused a batch and is well again, while the server waits to try once more. */
export async function deleteBeforeRetry(stage: Stage, receivers: Receivers, chat: Chat): Promise<void> {
  const refusing = await receiver(stage, "timed", [], { status: 503 });
  await chat.note("last words");
  await allowRequests(refusing, 1, ({ path }) => path === eventsPath(chat.id));
  await receiver(stage, "timed");
  await chat.delete("delete before retry");
  await allowNotices(receivers, chat, 1);
}

/** One receiver refuses the last events each time. */
export async function deleteWhileFailing(stage: Stage, receivers: Receivers, chat: Chat): Promise<void> {
  await receiver(stage, "bounded", [], { status: 503 });
  await stage.request("delete", remove(chat.path));
  await allowRequests(receivers.bounded, DEFAULT_ATTEMPTS, ({ path }) => path === eventsPath(chat.id));
  await allowText(receivers.batched, `note-${stage.nonce("fence")}`);
  await allowNotices(receivers, chat, 3);
}

export const deletionRules: readonly Rule[] = [
  rule({
    name: "keeps-newest",
    promise: "A webhook's full queue drops its oldest events, and the deletion of the conversation sends the rest",
    symptom: "A webhook's full queue did not keep its newest events, or a deletion did not send them",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.remove("bounded", "-1", "{{nonce:fence}}")],
    check(record) {
      const end = endOf(record);
      const published = deliveries(record, "batched", "chat").flatMap(({ events }) => events);
      const newest = published.slice(-BOUNDED_QUEUE_SIZE).map(({ id }) => id);
      const first = deliveries(record, "bounded", "chat")[0];
      const sent = { value: first?.events.map(({ id }) => id), at: first?.at ?? end };
      return all(proof("more events than the queue holds", published.length > BOUNDED_QUEUE_SIZE), () =>
        equal('at "bounded" the events', sent, newest),
      );
    },
  }),
  rule({
    name: "deletes-despite-failure",
    promise: "When a webhook refuses a conversation's last events, the server tries four times and still deletes it",
    symptom: "When a webhook refused its last events, a conversation was not deleted after exactly four tries",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.drop("bounded", { contains: "{{nonce:fence}}", index: -1 }), edit.status("delete", 500)],
    check(record) {
      const attempts = { value: deliveries(record, "bounded", "chat").length, at: endOf(record) };
      return all(httpStatusIs(record, "delete", 200), equal("as the number of attempts", attempts, DEFAULT_ATTEMPTS));
    },
  }),
  rule({
    name: "deletion-loses-no-event",
    promise: "Events that a webhook has refused once are sent again, even if their conversation is deleted meanwhile",
    symptom: "An event that a webhook had refused once was never sent again after its conversation was deleted",
    severity: "high",
    basis: "docs",
    status: "proposed",
    goodCase: edit.repeat("timed", "{{nonce:last words}}"),
    check(record) {
      const end = endOf(record);
      const sent = deliveries(record, "timed", "fork");
      const refused = sent.find(({ visit }) => visit.status === 503) ?? unobserved("a refused batch");
      const later = sent.filter(({ at }) => at > refused.at).flatMap(({ events }) => events.map(({ id }) => id));
      const areSentAgain = each(refused.events, ({ id, kind }) =>
        later.includes(id)
          ? HOLDS
          : broken(`the refused ${kind} to be sent again`, "no more attempts", refused.at, end),
      );
      return all(proof("the deletion", record.status("delete before retry").value === 200), areSentAgain);
    },
  }),
];
