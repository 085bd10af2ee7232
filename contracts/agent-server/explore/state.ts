/** What the audit knows of one conversation, and what the record shows of one step. */
import type { Finding, ModelReply, Seen } from "../../kit/index.ts";
import type { Conversation, ModelRequest } from "../schemas.ts";
import type { CauseName } from "./causes.ts";
import type { Played } from "./sequence.ts";

export const WAITING = "waiting_for_confirmation";

/** Undefined if the script had no reply left, so that the call got an error. */
export type ScriptedReply = ModelReply | undefined;

export interface Call {
  readonly request: Seen<ModelRequest>;
  readonly authorized: boolean;
  readonly reply: ScriptedReply;
}

/** What the record shows of one step. */
export interface StepRecord {
  /** The body of the step's own request, and the status of its reply. Some steps have no request. */
  readonly sent: string;
  readonly answered: Seen<number> | undefined;
  readonly calls: readonly Call[];
  /** Whether the server has hung up on a held call. */
  readonly hungUp: boolean;
  /** The conversation as the server showed it after the step. */
  readonly shown: Seen<Conversation>;
  /**
   * The lines that commands have added to the file `ledger`.
   * Each has a command's mark and the secret that the command got.
   */
  readonly ran: Seen<readonly string[]>;
}

/** The steps at which the server builds a conversation from what it has stored. */
export type Reload = "restart" | "fork" | "child";

interface Setting<T> {
  readonly value: T;
  /** Whether the value was set after the conversation's creation. */
  readonly posted?: boolean;
  /** The reload that has come since the value was set. */
  readonly through?: Reload | undefined;
}

export interface State {
  status: string;
  /** The marks of the messages and of the answers that end a turn, in the order in which they came. */
  readonly said: string[];
  /** The marks of what the user has navigated away from. It stays in the history, and the model must not get it. */
  abandoned?: readonly string[];
  /** The reply that the provider is holding back. */
  heldReply?: ScriptedReply;
  /** These four say what has happened since the held call arrived. */
  pausedDuringCall?: boolean;
  askedDuringCall?: boolean;
  policySetDuringCall?: boolean;
  messagesDuringCall?: readonly string[];
  /** The marks of messages that came during a call which a kill then ended. */
  messagesOfKilledCalls?: readonly string[];
  /** The mark of a command that the model has proposed, and that has not run. */
  waitingCommand?: string | undefined;
  /** Whether a message, or a reload, has ever come while a command waited. */
  messagedWhileWaiting?: boolean;
  reloadedWhileWaiting?: boolean;
  /** Whether a step before the first message could have stored an event. */
  changedBeforeFirstMessage?: boolean;
  reloadedAfterFirstMessage?: boolean;
  confirm: Setting<boolean>;
  secret: Setting<string>;
  /** The values that the secret had before. */
  oldSecrets?: readonly string[];
  /** `replacedInKilledCall` is the previous model, if it was replaced during a call that a kill then ended. */
  model: Setting<string> & { readonly replacedInKilledCall?: string | undefined };
  lastCalledModel?: string;
  repliesSinceMessage?: number;
  title?: string | undefined;
  /** How many errors the model has given. */
  errors?: number;
  /** How many answers the model has given to this very conversation. Each has one token in and one out. */
  answers?: number;
  /** Whether the model was changed before the first message. */
  switchedEarly?: boolean;
  /** Whether the user has rejected a command. */
  rejected?: boolean;
}

/**
 * Takes a finding, and ignores one that is no failure.
 * For a cause that many different faults share, `symptom` tells the faults apart. It must have no ids or step numbers.
 */
export type Report = (cause: CauseName, finding: Finding, symptom?: string) => void;

/** One step, as the checks see it. */
export interface Transition {
  readonly step: Played;
  readonly record: StepRecord;
  readonly before: State;
  /** The state that is being moved on by the step. */
  readonly state: State;
  readonly report: Report;
}

export function afterReload(state: State, reload: Reload): State {
  const reloaded = <T>(setting: Setting<T>): Setting<T> => ({ ...setting, through: setting.through ?? reload });
  return {
    ...state,
    reloadedWhileWaiting: state.reloadedWhileWaiting || state.waitingCommand !== undefined,
    reloadedAfterFirstMessage: state.said.length > 0,
    said: [...state.said],
    confirm: reloaded(state.confirm),
    secret: reloaded(state.secret),
    model: reload === "fork" ? { ...state.model, through: reload } : state.model,
  };
}

/** A child has its parent's settings, and nothing of its past. */
export function childOf(parent: State): State {
  const { confirm, secret, model, oldSecrets = [] } = afterReload(parent, "child");
  return { status: "idle", said: [], confirm, secret, model, oldSecrets };
}

/** The state's name in the table of what a search has tried. */
export function nameOf({ status, heldReply, pausedDuringCall }: State): string {
  if (heldReply) return pausedDuringCall ? "held, paused" : "held";
  return status === WAITING ? "waiting" : status;
}

export function isCommand(reply: ScriptedReply): boolean {
  return reply?.kind === "tool" && reply.name === "terminal";
}

export function endsTurn(reply: ScriptedReply): boolean {
  return reply !== undefined && reply.kind !== "error" && !isCommand(reply);
}
