/** A run: carry out what waits, ask the model, and store its answer, until the turn ends or something stops it. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Conversation, Progress } from "./conversation.ts";
import { environment } from "./environment.ts";
import { faulty } from "./faults.ts";
import { type Event, type Message, textMessage } from "./formats.ts";
import { type Answer, ask } from "./model.ts";
import { parseArguments, promptOf } from "./prompt.ts";
import { Action, actionOf, perform, toolsOf } from "./tools.ts";

/** How many more runs may start. */
let freeRuns = environment.OH_MAX_CONCURRENT_RUNS;
let lastRun: Promise<unknown> = Promise.resolve();

function resultOf({ tool_name, tool_call_id, id }: Event): object {
  return { tool_name, tool_call_id, action_id: id };
}

export function endPending(conversation: Conversation, error: string): void {
  for (const { tool_name, tool_call_id } of conversation.pending)
    conversation.append("AgentErrorEvent", "agent", { tool_name, tool_call_id, error });
}

export function reject(conversation: Conversation, rejection_reason: string): void {
  for (const action of conversation.pending.slice(0, faulty("reject-covers-first-only") ? 1 : undefined)) {
    conversation.append("UserRejectObservation", "environment", { ...resultOf(action), rejection_reason });
  }
  if (conversation.status === "waiting_for_confirmation") conversation.setStatus("idle");
}

/** Asks the model. `id` is the id of the message to come, by which a client knows that message's deltas. */
async function askModel(conversation: Conversation, id: string, signal: AbortSignal): Promise<Answer> {
  let attempt = 0;
  let order = 0;
  const tell = (type: Progress["type"], more = {}): unknown =>
    conversation.emit("progress", { type, item_id: id, attempt, ...more });
  const onText = (content: string, number: number): void => {
    const current = faulty("retry-keeps-attempt") ? 1 : number;
    if (current !== attempt) {
      attempt = current;
      order = 0;
      tell("item_started");
    }
    if (order !== 1 || !faulty("delta-lost")) tell("delta", { order, content });
    order += 1;
  };
  conversation.unread = false;
  const asking = (): Promise<Answer> =>
    ask(conversation.settings.agent.llm, promptOf(conversation), {
      tools: toolsOf(conversation),
      onText,
      signal: faulty("interrupt-leaves-call") ? undefined : signal,
    });
  try {
    if (faulty("model-called-twice")) {
      const answer = await asking();
      await asking().catch(() => {});
      return answer;
    }
    return await Promise.race([asking(), once(signal, "abort").then(() => Promise.reject(signal.reason))]);
  } catch (error) {
    if (attempt > 0 && !faulty("item-never-aborted")) tell("item_aborted", { reason: "failed" });
    throw error;
  }
}

function storeAnswer(conversation: Conversation, id: string, { text, calls }: Answer): void {
  if (calls.length === 0) {
    const source = faulty("answer-claims-user") ? "user" : "agent";
    if (text) conversation.append("MessageEvent", source, { id, llm_message: textMessage("assistant", text) });
    return;
  }
  for (const call of calls) {
    const security_risk = parseArguments(call.arguments)?.security_risk ?? "UNKNOWN";
    const names = { tool_name: call.name, tool_call_id: call.id };
    const fields = {
      thought: [],
      action: actionOf(conversation, call),
      ...names,
      tool_call: { ...call, origin: "completion" },
    };
    conversation.append("ActionEvent", "agent", { ...fields, llm_response_id: id, security_risk });
    if (fields.action) continue;
    conversation.append("AgentErrorEvent", "agent", { ...names, error: "The call is malformed, or names no tool." });
    if (faulty("bad-call-ends-run")) throw new Error("A malformed tool call.");
  }
}

function needsConsent(policy: string, { tool_name, security_risk }: Event): boolean {
  const guardedTools = faulty("editor-needs-no-consent") ? ["terminal"] : ["terminal", "file_editor"];
  if (!guardedTools.includes(String(tool_name))) return false;
  if (policy === "ConfirmRisky") return security_risk !== "LOW" && !faulty("risk-ignored");
  return policy === "AlwaysConfirm";
}

/** Carries out the actions that wait. Gives whether one of the actions was `finish`. */
async function carryOut(conversation: Conversation, signal: AbortSignal, times = 1): Promise<boolean> {
  const { pending } = conversation;
  for (const event of pending) {
    const action = Action.parse(event.action);
    if (times > 1) await perform(conversation, action, signal);
    const { content } = textMessage("user", await perform(conversation, action, signal));
    const observation = { content, is_error: false, kind: action.kind.replace("Action", "Observation") };
    conversation.append("ObservationEvent", "environment", { ...resultOf(event), observation });
  }
  return pending.some(({ tool_name }) => tool_name === "finish");
}

/** Gives the status in which the run ends. */
async function steps(conversation: Conversation, signal: AbortSignal): Promise<string> {
  const { settings } = conversation;
  const consented = conversation.pending.length > 0;
  const firstPolicy = settings.confirmation_policy;
  await carryOut(conversation, signal, faulty("accepted-runs-twice") ? 2 : 1);
  if (!faulty("iterations-never-reset")) conversation.steps = 0;
  const maxSteps = settings.max_iterations + (faulty("iterations-off-by-one") ? 1 : 0);
  while (conversation.steps < maxSteps) {
    conversation.steps += 1;
    const id = randomUUID();
    const answer = await askModel(conversation, id, signal);
    if (answer.usage) conversation.count(answer.usage);
    const last = answer.calls.length === 0 ? answer.text !== "" : answer.calls.some(({ name }) => name === "finish");
    if (!(last && faulty("answer-not-stored"))) storeAnswer(conversation, id, answer);
    const { kind } = faulty("policy-read-once") ? firstPolicy : settings.confirmation_policy;
    const covered = consented && faulty("consent-lasts-for-run");
    if (!covered && conversation.pending.some((action) => needsConsent(kind, action)))
      return "waiting_for_confirmation";
    if (!conversation.pausing || faulty("pause-lets-command-run")) await carryOut(conversation, signal);
    if (conversation.pausing) return "paused";
    if (last && (!conversation.unread || faulty("late-message-stranded"))) return "finished";
  }
  throw new Error("The run has reached its limit of steps.");
}

async function run(conversation: Conversation, signal: AbortSignal): Promise<void> {
  const wasPaused = conversation.status === "paused";
  conversation.pausing = false;
  conversation.setStatus("running");
  if (faulty("runs-share-a-lock")) await lastRun;
  let status = "error";
  try {
    if (wasPaused && faulty("paused-for-good")) await Promise.reject(new Error("The conversation is paused."));
    status = await steps(conversation, signal);
  } catch (error) {
    endPending(conversation, signal.aborted ? "Interrupted" : "Failed");
    if (signal.aborted) conversation.append("InterruptEvent", "user", {});
    else if (!faulty("error-not-recorded"))
      conversation.append("ConversationErrorEvent", "environment", { code: "RunError", detail: String(error) });
    if (signal.aborted) status = "paused";
    if (faulty(signal.aborted ? "interrupt-says-finished" : "error-says-finished")) status = "finished";
  }
  if (status !== "error" || !faulty("error-keeps-place")) freeRuns += 1;
  conversation.run = undefined;
  conversation.setStatus(status);
  conversation.emit("event", conversation.snapshot(), undefined);
}

function isFull(): boolean {
  return freeRuns <= 0 && !faulty("run-limit-ignored");
}

/** Gives the HTTP status. Starting a run is consent to the actions that wait. */
export function start(conversation: Conversation): 200 | 409 | 429 {
  if (conversation.run && !faulty("second-run-allowed")) return 409;
  if (isFull()) return 429;
  freeRuns -= 1;
  const cancel = new AbortController();
  conversation.run = {
    cancel,
    over: run(conversation, cancel.signal),
    firstPolicy: conversation.settings.confirmation_policy,
  };
  lastRun = conversation.run.over;
  return 200;
}

/**
 * A run that is under way takes the message up by itself.
 * A message is no consent, so a message turns down the actions that wait.
 */
export function say(conversation: Conversation, message: Message, asksForRun: boolean): 200 | 429 {
  const waiting = conversation.status === "waiting_for_confirmation";
  const runsUnasked = faulty("note-starts-run") || (waiting && faulty("note-is-consent"));
  const runs = (asksForRun || runsUnasked) && !conversation.run;
  if (runs && isFull() && faulty("refused-message-lost")) return 429;
  if (runs && asksForRun && !faulty("message-is-consent")) reject(conversation, "The user wrote again instead.");
  conversation.receive(message);
  if (!runs) return 200;
  const status = start(conversation);
  return status === 429 ? 429 : 200;
}

export async function pause(conversation: Conversation): Promise<void> {
  if (!["idle", "running"].includes(String(conversation.status))) return;
  conversation.pausing = !faulty("pause-forgotten");
  conversation.append("PauseEvent", "user", {});
  const hidesPause = conversation.run && (faulty("pause-shows-running") || faulty("pause-forgotten"));
  if (!hidesPause) conversation.setStatus("paused");
  if (faulty("pause-waits-for-model")) await conversation.run?.over;
}
