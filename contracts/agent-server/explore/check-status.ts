/** Which statuses a conversation may show after a step of an explored sequence. */
import { broken } from "../../kit/index.ts";
import { endsTurn, isCommand, type ScriptedReply, type Transition, WAITING } from "./state.ts";

function afterReply(reply: ScriptedReply, { state, before }: Transition): string[] {
  const allowed: string[] = [];
  if (!isCommand(reply)) allowed.push(endsTurn(reply) ? "finished" : "error");
  else if (state.confirm.value) allowed.push(WAITING);
  if (before.pausedDuringCall) allowed.push("paused");
  return allowed;
}

function afterNoReply({ step, before }: Transition): string[] {
  const { status, heldReply, pausedDuringCall } = before;
  switch (step.do) {
    case "note":
      return status === "finished" ? ["idle", status] : [status];
    case "interrupt":
    case "pause":
      return heldReply || status === "idle" ? ["paused"] : [status, "paused"];
    case "rewind":
      return status === WAITING ? ["idle", status] : [status];
    case "reject":
      return status === WAITING ? ["idle"] : [status];
    case "restart":
      if (!heldReply) return [status];
      return pausedDuringCall ? ["paused"] : ["error", "paused", "idle"];
    case "fork":
      return ["idle"];
    default:
      return [status];
  }
}

function allowedStatuses(transition: Transition, replies: readonly ScriptedReply[]): string[] {
  const { state } = transition;
  if (state.heldReply) return [state.pausedDuringCall ? "paused" : "running"];
  return replies.length > 0 ? afterReply(replies.at(-1), transition) : afterNoReply(transition);
}

/** `replies` are what the model gave in the step. */
export function checkStatus(transition: Transition, replies: readonly ScriptedReply[]): void {
  const { step, before, state, record, report } = transition;
  const status = record.shown.value.execution_status;
  const allowed = allowedStatuses(transition, replies);
  if (allowed.includes(status)) return;
  const expected = `after ${step.do} the status ${allowed.join(" or ")}`;
  const failure = broken(expected, status, record.shown.at);
  const isPausedInCall = state.heldReply && state.pausedDuringCall && status === "running";
  const wasKilledWhilePaused = before.pausedDuringCall && step.do === "restart" && status === "error";
  if (isPausedInCall || wasKilledWhilePaused) report("says-paused", failure);
  else report("status-allowed", failure, `${expected}, not ${status}`);
}
