/** What one conversation may do at each step. Where a race or an open point allows several outcomes, it takes them all. */
import { broken, type Finding, HOLDS, type ModelReply, type Seen } from "../../kit/index.ts";
import { isWellFormed } from "../rules.ts";
import type { Conversation, ModelRequest } from "../schemas.ts";
import { blameForm, blameModel, blamePolicy, blamePrompts, blameSecret } from "./blame.ts";
import type { CauseName } from "./causes.ts";
import { policyOf, REASON } from "./play.ts";
import type { Played } from "./sequence.ts";

const WAITING = "waiting_for_confirmation";

export interface Call {
  readonly request: Seen<ModelRequest>;
  readonly authorized: boolean;
  /** Undefined if the script had none left, and the call got an error. */
  readonly reply: ModelReply | undefined;
}

/** What the record shows of one step. */
export interface Sight {
  /** The step's own request and its status, if it has one. */
  readonly sent: string;
  readonly answered: Seen<number> | undefined;
  readonly calls: readonly Call[];
  /** Whether the server has hung up on a held call. */
  readonly hungUp: boolean;
  readonly shown: Seen<Conversation>;
  /** The lines that commands have added to their file. */
  readonly ran: Seen<readonly string[]>;
}

/** A setting, and what it has been through since it was posted. */
interface Setting<T> {
  readonly value: T;
  readonly posted?: boolean;
  readonly through?: "restart" | "fork" | undefined;
}

export interface State {
  status: string;
  /** The marks of the messages and of the answers that end a turn, in the order in which they came. */
  readonly said: string[];
  /** The reply to the call that the provider holds. */
  holding?: ModelReply | undefined;
  /** What has been asked for since that call arrived. */
  pausing?: boolean;
  asked?: boolean;
  newPolicy?: boolean;
  /** The messages that have come during that call, and those of calls that a kill cut short. */
  late?: readonly string[];
  orphans?: readonly string[];
  /** Whether a message has ever come while a command waited, and whether a restart or a fork has. */
  crossed?: boolean;
  carried?: boolean;
  /** Whether a step could store an event before the first message, and whether a restart or a fork came after it. */
  prepared?: boolean;
  reopened?: boolean;
  /** The mark of a command that has been proposed, and has not run. */
  pending?: string | undefined;
  confirm: Setting<boolean>;
  secret: Setting<string>;
  /** `cutShort` is the model that it replaced during a call, if a kill then ended that call. */
  model: Setting<string> & { readonly cutShort?: string | undefined };
  /** The model of the latest call. */
  called?: string;
  /** The values that the secret had before. */
  oldSecrets?: readonly string[];
  /** How many replies the model has given since the last message. */
  unprompted?: number;
  title?: string | undefined;
  /** How many errors the model has given, and whether a command has been turned down. */
  errors?: number;
  rejected?: boolean;
}

export type Report = (cause: CauseName, finding: Finding) => void;

export function markOf(value: unknown): string {
  return /(message|reply)-\d+(-\d+|\.)/.exec(JSON.stringify(value) ?? "")?.[0] ?? "";
}

export function secretIn(sent: string): string {
  return /marker-\w+-\w+/.exec(sent)?.[0] ?? "";
}

export function modelIn(sent: string): string {
  return /scripted-\w+/.exec(sent)?.[0] ?? "";
}

export function carriedThrough(state: State, through: "restart" | "fork"): State {
  const carry = <T>(setting: Setting<T>): Setting<T> => ({ ...setting, through: setting.through ?? through });
  const model = through === "fork" ? { ...state.model, through } : state.model;
  const carried = state.carried || state.pending !== undefined;
  return {
    ...state,
    carried,
    reopened: state.said.length > 0,
    said: [...state.said],
    confirm: carry(state.confirm),
    secret: carry(state.secret),
    model,
  };
}

export function nameOf({ status, holding, pausing }: State): string {
  return holding ? (pausing ? "held, paused" : "held") : status === WAITING ? "waiting" : status;
}

function isCommand(reply: ModelReply | undefined): boolean {
  return reply?.kind === "tool" && reply.name === "terminal";
}

function endsTurn(reply: ModelReply | undefined): boolean {
  return reply !== undefined && reply.kind !== "error" && !isCommand(reply);
}

function change(state: State, step: Played, { sent }: Sight): void {
  if (step.do === "ask" || step.do === "note") state.said.push(markOf(sent));
  if ((step.do === "ask" || step.do === "note") && state.holding) state.late = [...(state.late ?? []), markOf(sent)];
  if (step.do === "restart" && state.holding) state.orphans = [...(state.orphans ?? []), ...(state.late ?? [])];
  if (step.do === "restart" && state.holding && state.called !== state.model.value)
    state.model = { ...state.model, cutShort: state.called };
  if (step.do === "ask" && state.holding) state.asked = true;
  if (step.do === "pause" && state.holding) state.pausing = true;
  if (step.do === "policy" && state.holding) state.newPolicy = true;
  if ((step.do === "ask" || step.do === "note") && state.pending) state.crossed = true;
  if (step.do === "ask" || step.do === "note") state.unprompted = 0;
  if (step.do === "policy") state.confirm = { value: step.confirm, posted: true };
  if (step.do === "secret") state.oldSecrets = [...(state.oldSecrets ?? []), state.secret.value];
  if (step.do === "secret") state.secret = { value: secretIn(sent), posted: true };
  if (step.do === "switch") state.model = { value: modelIn(sent), posted: true };
  if (step.do === "reject" && state.pending) state.rejected = true;
  if (state.said.length === 0 && ["pause", "interrupt", "policy", "secret", "switch"].includes(step.do))
    state.prepared = true;
  if (step.do === "title") state.title = step.label;
  if (["release", "interrupt", "restart", "fork"].includes(step.do)) state.holding = undefined;
}

function checkRequest(state: State, { request, authorized }: Call, report: Report): void {
  const { value, at } = request;
  if (!authorized || !value.model.includes(state.model.value))
    report(
      authorized ? blameModel(state, value.model) : "request-uses-model",
      broken(
        `a call for ${state.model.value} with the key`,
        `one for ${value.model}${authorized ? "" : " without"}`,
        at,
      ),
    );
  const form = isWellFormed(request);
  if (form.result === "fail") report(blameForm(state, form), form);
  // An answer and a message that crossed may stand in either order.
  const text = JSON.stringify(value.messages);
  const messages = state.said.filter((mark) => mark.startsWith("message")).map((mark) => text.indexOf(mark));
  const lost = [...state.said, ...(state.rejected ? [REASON] : [])].find((mark) => !text.includes(mark));
  const prompts = value.messages.filter(({ role }) => role === "system").length;
  if (prompts !== 1) report(blamePrompts(state, prompts), broken("one system message", `${prompts}`, at));
  if (lost)
    report(
      state.orphans?.includes(lost) ? "late-message-survives" : "request-has-history",
      broken(`${lost} in the request`, "one without it", at),
    );
  if (messages.some((place, index) => place < (messages[index - 1] ?? 0)))
    report("request-has-history", broken("the messages in their order", "another", at));
}

/** Gives the replies that the server got in this step. */
function hear(
  state: State,
  released: ModelReply | undefined,
  { calls }: Sight,
  report: Report,
): (ModelReply | undefined)[] {
  const replies: (ModelReply | undefined)[] = [];
  const take = (reply: ModelReply | undefined): void => {
    replies.push(reply);
    state.unprompted = (state.unprompted ?? 0) + 1;
    if (reply?.kind === "error") state.errors = (state.errors ?? 0) + 1;
    if (endsTurn(reply)) state.said.push(markOf(reply));
  };
  if (released) take(released);
  for (const call of calls) {
    if (state.holding) report("one-run-at-a-time", broken("no call beside the held one", "another", call.request.at));
    checkRequest(state, call, report);
    state.called = modelIn(call.request.value.model);
    if (call.reply?.held)
      Object.assign(state, { holding: call.reply, pausing: false, asked: false, newPolicy: false, late: [] });
    else take(call.reply);
  }
  return replies;
}

function checkCommands(
  state: State,
  before: State,
  step: Played,
  replies: readonly (ModelReply | undefined)[],
  { ran, shown }: Sight,
  report: Report,
): void {
  const starts = !before.holding && ["run", "accept", "ask"].includes(step.do);
  const proposed = replies.filter(isCommand).map(markOf);
  const waited = starts && before.pending ? [before.pending] : [];
  const free = !state.confirm.value && !before.pausing;
  const due = [...(step.do === "ask" ? [] : waited), ...(free ? proposed : [])];
  // A message may turn down a command that needs no consent, or let it run.
  const allowed = [...due, ...(step.do === "ask" && !state.confirm.value ? waited : [])];
  const done = new Set<string>();
  for (const [mark = "", secret = ""] of ran.value.map((line) => line.split(" "))) {
    const early = proposed.includes(mark) && !free && !done.has(mark);
    const unasked = early
      ? state.confirm.value
        ? blamePolicy(state, "needs-consent")
        : "pause-starts-no-command"
      : waited.includes(mark) && step.do === "ask" && !done.has(mark)
        ? "message-is-no-consent"
        : "needs-consent";
    if (!allowed.includes(mark) || done.has(mark))
      report(unasked, broken(`the command ${mark} not to run${done.has(mark) ? " again" : ""}`, "that it ran", ran.at));
    done.add(mark);
    if (secret !== state.secret.value)
      report(
        blameSecret(state, secret),
        broken(`the secret "${state.secret.value}" in ${mark}`, `"${secret}"`, ran.at),
      );
  }
  const idle = due.find((mark) => !done.has(mark));
  if (idle) {
    const asks = proposed.includes(idle) && (shown.value.execution_status === WAITING || before.asked);
    const cause = asks ? blamePolicy(state, "command-runs") : "command-runs";
    report(cause, broken(`the command ${idle} to run`, "that it did not", ran.at));
  }
  if (starts || step.do === "reject") state.pending = undefined;
  // A message that came meanwhile may turn the command down at once, and the run then goes on.
  if (!free && proposed.length > 0)
    state.pending = state.holding || !isCommand(replies.at(-1)) ? undefined : proposed.at(-1);
}

function afterReply(reply: ModelReply | undefined, { confirm }: State, { pausing }: State): string[] {
  const ending = isCommand(reply) ? (confirm.value ? [WAITING] : []) : endsTurn(reply) ? ["finished"] : ["error"];
  return pausing ? [...ending, "paused"] : ending;
}

/** For a step in which the model gave no reply. */
function afterQuiet(step: Played, { status, holding, pausing }: State): string[] {
  switch (step.do) {
    case "note":
      return status === "finished" ? ["idle", status] : [status];
    case "interrupt":
    case "pause":
      return holding || status === "idle" ? ["paused"] : [status, "paused"];
    case "reject":
      return status === WAITING ? ["idle"] : [status];
    case "restart":
      return pausing && holding ? ["paused"] : holding ? ["error", "paused", "idle"] : [status];
    case "fork":
      return ["idle"];
    default:
      return [status];
  }
}

function checkRun(
  state: State,
  before: State,
  step: Played,
  { calls, answered, hungUp, shown }: Sight,
  report: Report,
): void {
  const [call] = calls;
  const second = step.do === "run" && before.holding;
  if (answered && answered.value !== (second ? 409 : step.do === "fork" ? 201 : 200))
    report(
      second ? "one-run-at-a-time" : "step-acknowledged",
      broken(`${second ? 409 : "success"} to ${step.do}`, `${answered.value}`, answered.at),
    );
  if (call && !["ask", "run", "accept", "release"].includes(step.do))
    report("no-run-unasked", broken(`no model call after ${step.do}`, "one", call.request.at));
  const starts =
    !before.holding &&
    (step.do === "ask" || step.do === "accept" || (step.do === "run" && before.status !== "finished"));
  if (step.do === "interrupt" && before.holding && !hungUp)
    report("interrupt-ends-call", broken("the held call to be given up", "it still open", shown.at));
  const goesOn = step.do === "release" && before.asked && !before.pausing && endsTurn(before.holding);
  const keyless = state.model.through === "fork" && shown.value.execution_status === "error";
  if (!call && (starts || goesOn))
    report(
      keyless ? "fork-keeps-model-key" : "run-reaches-model",
      broken(
        `a model call after ${step.do}`,
        `none, and the status ${shown.value.execution_status}`,
        answered?.at,
        shown.at,
      ),
    );
}

function checkSettings(state: State, { value, at }: Seen<Conversation>, report: Report): void {
  const [wanted, found] = [policyOf(state.confirm.value).kind, value.confirmation_policy?.kind];
  if (wanted !== found)
    report(
      state.holding && state.newPolicy ? "new-policy-shown" : blamePolicy(state, "keeps-settings"),
      broken(`the policy ${wanted}`, `${found}`, at),
    );
  if (state.title && value.title !== state.title)
    report("keeps-settings", broken(`the title "${state.title}"`, `${value.title}`, at));
}

/** The server may end a run that repeats itself, by a measure of its own. Fewer than three replies are no repetition. */
export function mayBeStuck({ unprompted = 0, holding }: State, step: Played, { calls }: Sight): boolean {
  return (step.do === "ask" ? 0 : unprompted) + calls.length + Number(holding !== undefined) >= 3;
}

/** Moves the state on by one step, and reports what that step should not have done. */
export function advance(state: State, step: Played, sight: Sight, report: Report): void {
  const before = { ...state, pausing: state.pausing && state.holding !== undefined };
  change(state, step, sight);
  checkRun(state, before, step, sight, report);
  const replies = hear(state, step.do === "release" ? before.holding : undefined, sight, report);
  checkCommands(state, before, step, replies, sight, report);
  checkSettings(state, sight.shown, report);

  const { value, at } = sight.shown;
  const allowed = state.holding
    ? [state.pausing ? "paused" : "running"]
    : replies.length > 0
      ? afterReply(replies.at(-1), state, before)
      : afterQuiet(step, before);
  const paused = (state.holding && state.pausing) || (before.pausing && step.do === "restart");
  const finding = allowed.includes(value.execution_status)
    ? HOLDS
    : broken(`after ${step.do} the status ${allowed.join(" or ")}`, value.execution_status, at);
  report(paused ? "says-paused" : "status-allowed", finding);
  state.status = value.execution_status;
}
