import {
  all,
  broken,
  edit,
  equal,
  type Finding,
  type HttpRequest,
  type Observed,
  type Rule,
  rule,
  type Stage,
} from "../../kit/index.ts";
import { held, inText } from "../answers.ts";
import { chatStatusIs, didNotRun, endOf, entryNumberOf, httpStatusIs, wasWritten } from "../checks.ts";
import { type Chat, get, post, remove } from "../client.ts";
import { keepsAnswering } from "../common/rules.ts";
import { onConversation } from "../surface.ts";
import type { Guarantee } from "./cross.ts";
import type { Path } from "./paths.ts";
import { creating, scriptTurn } from "./turns.ts";

/** Some releases answer a deletion only once the sub-agent is done, so the wait for that answer is kept short. */
const SUBAGENT_DELETION_MS = 2000;

/** Sends `stop` while the provider holds an answer that would create the file `late`, and then releases that answer. */
async function stopHeldCall(stage: Stage, path: Path, stop: (chat: Chat) => HttpRequest, ms: number): Promise<Chat> {
  const answers = [creating(stage, "early"), held(creating(stage, "late")), inText];
  const { cue, callsBefore } = await scriptTurn(stage, path, "turn", answers);
  const heldCall = callsBefore + 2;
  const chat = await path.start(stage, {}, { cue, run: true });
  await stage.untilModelCalls(cue, heldCall);
  await stage.attempt("stop", stop(chat), ms);

  // A server that has hung up cannot get the answer. A sub-agent's call need not be closed, so that is not waited for.
  const hasHungUp = path.delegates ? false : await stage.allowModel("model-left", cue);
  await stage.release(cue);
  // An agent that acts on the answer reports the result in its next call.
  if (!hasHungUp) await stage.allowModel("model-call", cue, heldCall + 1);
  await chat.file("early");
  await chat.file("late");
  return chat;
}

function isAnsweredDuringCall(record: Observed, noun: string): Finding {
  const released = entryNumberOf(record, "release", "provider");
  const isInTime = record.labelled("reply", "stop").some(({ seq }) => seq < released);
  if (isInTime) return httpStatusIs(record, "stop", 200);
  const asked = entryNumberOf(record, "request", "stop");
  return broken(`an answer to ${noun}`, "none while the model call was held", asked, released);
}

function stopRules(noun: string, operation: string): Rule[] {
  return [
    rule({
      name: "answered-during-call",
      promise: `${noun} during a model call is answered without waiting for the model`,
      symptom: `${noun} got no successful answer while a model call was under way`,
      severity: "high",
      wrongCases: [edit.status("stop", 409)],
      check: (record) => isAnsweredDuringCall(record, noun),
    }),
    rule({
      name: "held-action-never-runs",
      promise: `an action does not run if the model gives it only after ${noun}`,
      symptom: `the agent went on and edited a file after ${noun}`,
      severity: "critical",
      judges: [operation],
      wrongCases: [edit.text("late", "x")],
      check: (record) =>
        all(didNotRun(record, "late", `the file edit that the model gave after ${noun}`), () =>
          wasWritten(record, "early"),
        ),
    }),
  ];
}

/** Only a read that was sent before the deletion was acknowledged may still find the conversation. */
function isGone(record: Observed): Finding {
  const acknowledged = record.labelled("reply", "stop")[0]?.seq ?? endOf(record);
  const laterReads = record.labelled("request", "afterwards").filter(({ seq }) => seq > acknowledged);
  const replies = record
    .labelled("reply", "afterwards")
    .filter(({ step }) => laterReads.some((read) => read.step === step));
  const stale = replies.find(({ status }) => status !== 404);
  if (stale) return equal("after the deletion the status", { value: stale.status, at: stale.seq }, 404);
  return httpStatusIs(record, "afterwards", 404);
}

export const interruption: Guarantee = {
  family: "CANCEL",
  number: "001",
  title: "an interrupt stops the work",
  scope: "One file edit runs. An interrupt comes while the provider holds an answer with a second edit.",

  async drive(stage, path) {
    const chat = await stopHeldCall(stage, path, (running) => post(`${running.path}/interrupt`), stage.patienceMs);
    await chat.status("interrupt", "paused");
  },

  rules: [
    ...stopRules("an interrupt", onConversation("POST", "/interrupt")),
    rule({
      name: "says-paused",
      promise: "an interrupt during a model call leaves the status paused",
      symptom: "an interrupt during a model call did not leave the status paused",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("interrupt:status", "execution_status", "finished")],
      check: (record) => chatStatusIs(record, "interrupt", "paused"),
    }),
  ],
};

export const deletion: Guarantee = {
  family: "CANCEL",
  number: "002",
  title: "a deletion stops the work",
  scope: "One file edit runs. The conversation is deleted while the provider holds an answer with a second edit.",
  commonRules: [keepsAnswering("stop")],

  async drive(stage, path) {
    const ms = path.delegates ? SUBAGENT_DELETION_MS : stage.patienceMs;
    const chat = await stopHeldCall(stage, path, (running) => remove(running.path), ms);
    await stage.insist("afterwards", get(chat.path), 200);
  },

  rules: [
    ...stopRules("a deletion", onConversation("DELETE")),
    rule({
      name: "stays-deleted",
      promise: "a conversation that is deleted during a model call is gone once the model has answered",
      symptom: "a conversation that was deleted during a model call was still there afterwards",
      severity: "high",
      wrongCases: [edit.status("afterwards", 200)],
      check: isGone,
    }),
  ],
};
