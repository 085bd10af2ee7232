/** A receiver that does not answer, and whose buffer holds one event. */
import {
  all,
  broken,
  edit,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Rule,
  rule,
  type Stage,
} from "../../kit/index.ts";
import { answerTo } from "../answers.ts";
import { chatStatusIs, endOf, entryNumberOf, httpStatusIs } from "../checks.ts";
import { Chat, closingSnapshot, get, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { allowNotices, allowRequests, allowText, eventsPath, type Receivers, receiver } from "./receivers.ts";

/** How long the server has to end a finished run, and to answer a pause. It needs a few milliseconds for either. */
const PROMPT_MS = 1500;

/** `other` is a paused conversation, so a pause publishes only a snapshot there, which fills the buffer. */
export async function holdAnswers(stage: Stage, receivers: Receivers, other: Chat): Promise<void> {
  const { single, timed } = receivers;
  const chat = await Chat.start(stage, { name: "slow", settings: { user_id: "user-slow" } });
  await allowNotices(receivers, chat, 1);
  const socket = await chat.legacy("slow socket");

  const holding = await receiver(stage, "single", [{ held: true }, { held: true }]);
  const usage = { input: 30_000, output: 30_000 };
  const cue = await chat.ask("held turn", (text) => ({ kind: "text", text, usage }));
  await allowRequests(holding, 1, ({ path }) => path === eventsPath(chat.id));
  await chat.settle("held turn", cue, { patient: true });
  await Promise.all([
    socket.allow(closingSnapshot(), PROMPT_MS),
    stage.attempt("pause while held", post(`${other.path}/pause`), PROMPT_MS),
  ]);
  // Sent once: to repeat it after a 409 would hide the fault.
  await stage.request("run while held", post(`${chat.path}/run`));
  await allowText(timed, answerTo(cue));
  await stage.request("still held", get("/alive"));

  await single.release();
  await single.release();
  await socket.allow(closingSnapshot());
  await socket.close();
  await chat.resume("run after answer");
  await allowText(single, answerTo(cue));
}

function cameWhileHeld(record: Observed, what: string, at: number | undefined): Finding {
  const mark = entryNumberOf(record, "request", "still held");
  const isInTime = at !== undefined && at < mark;
  return isInTime ? HOLDS : broken(`${what} while a receiver holds its answer`, "none until it answered", mark, at);
}

function answerReached(record: Observed, name: string): number | undefined {
  const answer = answerTo(cueOf(record, "held turn"));
  return record.visits(name).find(({ value }) => value.body?.text.includes(answer))?.at;
}

function wasHeld(record: Observed): Finding {
  const from = entryNumberOf(record, "request", "held turn");
  const to = entryNumberOf(record, "request", "run while held");
  const wasAsked = record.visits("single").some(({ at }) => at > from && at < to);
  return proof("a request that the receiver holds", wasAsked);
}

export const slowRules: readonly Rule[] = [
  rule({
    name: "slow-receiver-stalls-no-turn",
    promise: "While one webhook holds its answer, a turn finishes and another webhook gets the turn's events",
    symptom: "One slow webhook held up a turn, or the events of another webhook",
    severity: "high",
    wrongCases: [edit.move("timed", "run after answer", "{{nonce:held turn}}")],
    check: (record) =>
      all(
        chatStatusIs(record, "held turn", "finished"),
        () => cameWhileHeld(record, 'the answer at "timed"', answerReached(record, "timed")),
        () => wasHeld(record),
      ),
  }),
  rule({
    name: "slow-receiver-catches-up",
    promise: "A webhook that answers late then gets the events that came meanwhile",
    symptom: "A webhook that answered late did not get the events that had come meanwhile",
    severity: "high",
    wrongCases: [edit.drop("single", "answer-{{nonce:held turn}}")],
    check(record) {
      const end = endOf(record);
      const isDelivered = answerReached(record, "single") !== undefined;
      return all(isDelivered ? HOLDS : broken(`the model's answer at "single"`, "none", end), () => wasHeld(record));
    },
  }),
  rule({
    name: "slow-receiver-blocks-no-run",
    promise: "Within 1.5 s of a finished turn, a conversation accepts a new run although a webhook holds its answer",
    symptom: "A finished conversation did not accept a new run while a webhook was slow to answer",
    severity: "high",
    status: "proposed",
    goodCase: edit.status("run while held", 200),
    check(record) {
      const isFinished = chatStatusIs(record, "held turn", "finished").result === "pass";
      const runsLater = record.status("run after answer").value === 200;
      return all(
        wasHeld(record),
        proof("a finished turn, and a run that is accepted once the receiver has answered", isFinished && runsLater),
        () => httpStatusIs(record, "run while held", 200),
      );
    },
  }),
  rule({
    name: "slow-receiver-blocks-no-pause",
    promise: "A pause is answered within 1.5 s although a webhook holds its answer",
    symptom: "A pause was not answered within 1.5 s while a webhook was slow to answer",
    severity: "high",
    status: "proposed",
    goodCase: edit.move("pause while held", "run while held"),
    check: (record) =>
      all(wasHeld(record), () =>
        cameWhileHeld(record, "a reply to the pause", record.labelled("reply", "pause while held")[0]?.seq),
      ),
  }),
];
