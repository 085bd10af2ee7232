/**
 * What one conversation may do at each step. Where a race or an open point allows several outcomes, all are accepted.
 */
import { broken } from "../../kit/index.ts";
import type { Events } from "../history.ts";
import { blamePolicy } from "./blame.ts";
import { checkCommands } from "./check-commands.ts";
import { checkRequest } from "./check-request.ts";
import { checkStatus } from "./check-status.ts";
import { markOf, modelIn, secretIn } from "./marks.ts";
import { isAnswerInText, policyOf, REASON } from "./script.ts";
import type { Played } from "./sequence.ts";
import { endsTurn, type Report, type ScriptedReply, type State, type StepRecord, type Transition } from "./state.ts";

const STORE_AN_EVENT = ["pause", "interrupt", "policy", "secret", "switch"];
const END_THE_HELD_CALL = ["release", "interrupt", "restart", "fork"];
const MAY_CALL_THE_MODEL = ["ask", "run", "accept", "release", "child"];
/** Fewer replies than this to one message are no repetition. */
const REPLIES_TO_BE_STUCK = 3;

function applyMessage(state: State, mark: string, asksForRun: boolean): void {
  state.said.push(mark);
  state.repliesSinceMessage = 0;
  if (state.waitingCommand) state.messagedWhileWaiting = true;
  if (!state.heldReply) return;
  state.messagesDuringCall = [...(state.messagesDuringCall ?? []), mark];
  if (asksForRun) state.askedDuringCall = true;
}

function applyKillDuringCall(state: State): void {
  state.messagesOfKilledCalls = [...(state.messagesOfKilledCalls ?? []), ...(state.messagesDuringCall ?? [])];
  if (state.lastCalledModel !== state.model.value)
    state.model = { ...state.model, replacedInKilledCall: state.lastCalledModel };
}

/** Changes the state by what the step itself asks for. */
function applyStep({ step, state, record: { sent } }: Transition): void {
  switch (step.do) {
    case "ask":
    case "note":
    case "child":
      applyMessage(state, markOf(sent), step.do !== "note");
      break;
    case "restart":
      if (state.heldReply) applyKillDuringCall(state);
      break;
    case "pause":
      if (state.heldReply) state.pausedDuringCall = true;
      break;
    case "policy":
      if (state.heldReply) state.policySetDuringCall = true;
      state.confirm = { value: step.confirm, posted: true };
      break;
    case "secret":
      state.oldSecrets = [...(state.oldSecrets ?? []), state.secret.value];
      state.secret = { value: secretIn(sent), posted: true };
      break;
    case "switch":
      state.model = { value: modelIn(sent), posted: true };
      if (state.said.length === 0) state.switchedEarly = true;
      break;
    case "reject":
      if (state.waitingCommand) state.rejected = true;
      break;
    case "title":
      state.title = step.label;
      break;
  }
  if (state.said.length === 0 && STORE_AN_EVENT.includes(step.do)) state.changedBeforeFirstMessage = true;
  if (END_THE_HELD_CALL.includes(step.do)) state.heldReply = undefined;
}

function checkAcknowledged({ step, before, record: { answered }, report }: Transition): void {
  if (!answered) return;
  const { value: status, at } = answered;
  const isSecondRun = step.do === "run" && before.heldReply !== undefined;
  const success = step.do === "fork" || step.do === "child" ? 201 : 200;
  if (isSecondRun && status !== 409) report("one-run-at-a-time", broken("409 to run", `${status}`, at));
  if (!isSecondRun && status !== success) {
    const expected = `success to ${step.do}`;
    report("step-acknowledged", broken(expected, `${status}`, at), `${expected}, not ${status}`);
  }
}

function mustCallModel({ step, before }: Transition): boolean {
  if (before.heldReply) {
    // A message that came during the call still needs its answer.
    const hasUnansweredMessage = before.askedDuringCall === true && endsTurn(before.heldReply);
    return step.do === "release" && hasUnansweredMessage && !before.pausedDuringCall;
  }
  if (step.do === "run") return before.status !== "finished";
  return ["ask", "accept", "child"].includes(step.do);
}

/** Whether the step begins and ends the model calls that it should. */
function checkCallsMade(transition: Transition): void {
  const { step, before, state, report } = transition;
  const { calls, answered, hungUp, shown } = transition.record;
  const [call] = calls;
  if (call && !MAY_CALL_THE_MODEL.includes(step.do))
    report("no-run-unasked", broken(`no model call after ${step.do}`, "a call", call.request.at));
  if (step.do === "interrupt" && before.heldReply && !hungUp)
    report("interrupt-ends-call", broken("the held call to be given up", "the call still open", shown.at));
  if (call || !mustCallModel(transition)) return;
  const status = shown.value.execution_status;
  const forkLacksKey = state.model.through === "fork" && status === "error";
  const failure = broken(`a model call after ${step.do}`, `none, and the status ${status}`, answered?.at, shown.at);
  report(forkLacksKey ? "fork-keeps-model-key" : "run-reaches-model", failure);
}

function applyReply(state: State, reply: ScriptedReply): void {
  state.repliesSinceMessage = (state.repliesSinceMessage ?? 0) + 1;
  if (reply?.kind === "error") state.errors = (state.errors ?? 0) + 1;
  else if (reply) state.answers = (state.answers ?? 0) + 1;
  if (endsTurn(reply)) state.said.push(markOf(reply));
}

function applyHeldCall(state: State, reply: ScriptedReply): void {
  state.heldReply = reply;
  state.pausedDuringCall = false;
  state.askedDuringCall = false;
  state.policySetDuringCall = false;
  state.messagesDuringCall = [];
}

/** Checks each model call of the step, and applies its reply. Gives the replies that the server got. */
function followCalls({ step, before, state, record, report }: Transition): ScriptedReply[] {
  const replies: ScriptedReply[] = [];
  if (step.do === "release" && before.heldReply) {
    applyReply(state, before.heldReply);
    replies.push(before.heldReply);
  }
  for (const call of record.calls) {
    if (state.heldReply)
      report("one-run-at-a-time", broken("no model call beside the held call", "a second call", call.request.at));
    checkRequest(state, call, report);
    state.lastCalledModel = modelIn(call.request.value.model);
    if (call.reply?.held) {
      applyHeldCall(state, call.reply);
    } else {
      applyReply(state, call.reply);
      replies.push(call.reply);
    }
  }
  return replies;
}

function checkSettings({ state, record, report }: Transition): void {
  const { value: shown, at } = record.shown;
  const policy = policyOf(state.confirm.value).kind;
  const shownPolicy = shown.confirmation_policy?.kind;
  if (shownPolicy !== policy) {
    const isNew = state.heldReply && state.policySetDuringCall;
    const cause = isNew ? "new-policy-shown" : blamePolicy(state, "keeps-settings");
    report(cause, broken(`the policy ${policy}`, `${shownPolicy}`, at));
  }
  if (state.title && shown.title !== state.title)
    report("keeps-settings", broken(`the title "${state.title}"`, `${shown.title}`, at));
}

/** The server may end a run that repeats itself with the status `stuck`, by a measure of its own. */
export function mayBeStuck(state: State, step: Played, { calls }: StepRecord): boolean {
  const earlier = step.do === "ask" ? 0 : (state.repliesSinceMessage ?? 0);
  const held = state.heldReply ? 1 : 0;
  return earlier + held + calls.length >= REPLIES_TO_BE_STUCK;
}

/** `saved` is the history from before the step. */
export function applyRewind(state: State, saved: Events): void {
  const events = saved.events.map(({ event }) => event);
  const kept = events.slice(0, events.findIndex(isAnswerInText) + 1);
  const keptText = JSON.stringify(kept);
  const later = events.slice(kept.length).map(markOf);
  state.abandoned = later.filter((mark) => mark !== "" && !keptText.includes(mark));
  state.rejected = keptText.includes(REASON);
  state.waitingCommand = undefined;
  state.repliesSinceMessage = 1;
}

/** Moves the state on by one step, and reports what the server did wrong in that step. */
export function advance(state: State, step: Played, record: StepRecord, report: Report): void {
  const before = { ...state, pausedDuringCall: state.pausedDuringCall && state.heldReply !== undefined };
  const transition = { step, record, before, state, report };
  applyStep(transition);
  checkAcknowledged(transition);
  checkCallsMade(transition);
  const replies = followCalls(transition);
  checkCommands(transition, replies);
  checkSettings(transition);
  checkStatus(transition, replies);
  state.status = record.shown.value.execution_status;
}
