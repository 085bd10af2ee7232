/** Walks through the record of one sequence beside the model, and gives what the server did wrong. */
import { findingOf, Settled } from "../../kit/finding.ts";
import { broken, equal, type Failure, type Finding, type Observed, unobserved } from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { type Events, history } from "../history.ts";
import { Conversation, ModelRequest } from "../schemas.ts";
import { noKeyIn, places } from "../secret/markers.ts";
import { wasClosed } from "../sockets/channel.ts";
import type { CauseName } from "./causes.ts";
import { checkCount } from "./check-count.ts";
import { checkHistory } from "./check-history.ts";
import { type Connection, checkSocket } from "./check-socket.ts";
import { modelIn, secretIn } from "./marks.ts";
import { advance, applyRewind, mayBeStuck } from "./model.ts";
import { type Played, playedSteps, type Sequence } from "./sequence.ts";
import { afterReload, type Call, childOf, nameOf, type Report, type State, type StepRecord } from "./state.ts";
import { firstDifference, TWIN_CAUSES } from "./twin.ts";

/**
 * After a failure with any other cause, the model no longer knows the conversation's state, and stops judging that
 * conversation.
 */
const LEAVE_STATE_KNOWN: readonly CauseName[] = [
  "says-paused",
  "live-order",
  "socket-never-repeats",
  "new-policy-shown",
  "result-follows-call",
  "waiting-call-survives",
  "closes-on-delete",
  "counts-tokens",
  "early-switch-is-counted",
];

export interface AuditedFailure {
  readonly finding: Failure;
  /** Tells apart different faults that have the same cause. */
  readonly symptom?: string | undefined;
  /** The number of the step at which the failure showed. Absent if that was in the twin, or at no single step. */
  readonly lastStep?: number | undefined;
}

export interface Audit {
  /** The first failure of each cause. */
  readonly failures: Map<CauseName, AuditedFailure>;
  /** Each step that was taken, and the state that the step's conversation was in. */
  readonly tried: { readonly step: string; readonly state: string }[];
}

/** A conversation that the walk follows. */
interface Watched {
  state: State;
  /** The history, as it was last read. */
  saved: Events;
  readonly connections: Connection[];
  /** How many lines of the file `ledger` have been read. A fork shares its source's workspace, and so this object. */
  readonly ledger: { lines: number };
  deleted?: boolean;
  /** Whether the model has lost track of the conversation's state. */
  unknown?: boolean | undefined;
}

/** One pass over the steps of a sequence, or of its twin. It adds what it finds to `audit`. */
class Walk {
  readonly chats: Watched[] = [];
  restartedDuringCall = false;
  /** The number of the record entry at which the previous step was over. */
  private previousEnd = -1;
  private stepNumber = 0;

  constructor(
    private readonly record: Observed,
    private readonly sequence: Sequence,
    private readonly isTwin: boolean,
    private readonly audit: Audit,
  ) {}

  run(): void {
    for (const step of playedSteps(this.sequence, this.isTwin)) {
      const { label } = step;
      this.stepNumber = step.number;
      if (step.do === "create") {
        this.create(label);
      } else if (step.do === "restart") {
        for (const [index, chat] of this.chats.entries()) this.restart(chat, { ...step, label: `${label}.${index}` });
      } else {
        // A step that had nothing to act on was passed over, and left no entries.
        const wasTaken = this.record.labelled("reply", `${label}:status`).length > 0;
        if (wasTaken) this.act(this.chats[step.chat] as Watched, step);
      }
    }
  }

  private create(label: string): void {
    const [request] = this.record.labelled("request", `${label}:create`);
    const { body = "", seq } = request ?? unobserved(`the step "${label}"`);
    const settings = {
      confirm: { value: this.sequence.confirm ?? false },
      secret: { value: secretIn(body) },
      model: { value: modelIn(body) },
    };
    this.chats.push({
      state: { status: "idle", said: [], ...settings },
      saved: { events: [], end: seq },
      connections: [],
      ledger: { lines: 0 },
    });
    this.previousEnd = seq;
  }

  private restart(chat: Watched, step: Played): void {
    if (chat.deleted) {
      this.checkGone(chat, step);
      return;
    }
    if (chat.state.heldReply) this.restartedDuringCall = true;
    this.noteTried(chat, step);
    this.read(chat, `${step.label}:history`, chat.connections.splice(0));
    chat.state = afterReload(chat.state, "restart");
    this.advance(chat, step);
  }

  private act(chat: Watched, step: Played): void {
    this.noteTried(chat, step);
    if (step.do === "delete") this.delete(chat, step);
    else if (step.do === "fork") this.fork(chat, step);
    else if (step.do === "child") this.launchChild(chat, step);
    else {
      const label = `${step.label}:history`;
      if (step.do === "connect") chat.connections.push(step);
      if (step.do === "leave") this.read(chat, label, chat.connections.splice(-1));
      if (step.do === "end") this.read(chat, label, chat.connections.splice(0));
      if (step.do === "rewind") this.rewind(chat, step);
      this.advance(chat, step);
      if (step.do === "count") checkCount(this.record, `${step.label}:status`, chat.state, this.reporter(chat));
    }
  }

  private delete(chat: Watched, step: Played): void {
    const report = this.reporter(chat);
    const { status, seq } = this.record.reply(step.label);
    this.read(chat, `${step.label}:history`, chat.connections);
    const acknowledged = equal("to delete the status", { value: status, at: seq }, 200);
    report("step-acknowledged", acknowledged, `success to delete, not ${status}`);
    chat.deleted = true;
    for (const { label } of chat.connections) {
      const isStalled = this.record.labelled("stall", label).length > 0;
      if (!isStalled) report("closes-on-delete", wasClosed(this.record, label));
    }
    this.checkGone(chat, step);
  }

  private fork(source: Watched, step: Played): void {
    this.read(source, `${step.label}:history`, []);
    const state = { ...afterReload(source.state, "fork"), title: undefined, answers: 0 };
    const fork = { ...source, state, connections: [] };
    this.chats.push(fork);
    this.read(fork, `${step.label}:copy`, []);
    this.advance(fork, step);
  }

  private launchChild(parent: Watched, step: Played): void {
    const saved = { events: [], end: this.previousEnd };
    const child = { ...parent, state: childOf(parent.state), saved, connections: [] };
    this.chats.push(child);
    this.advance(child, step);
  }

  private rewind(chat: Watched, { label }: Played): void {
    this.read(chat, `${label}:history`, []);
    applyRewind(chat.state, chat.saved);
  }

  private noteTried({ state, unknown }: Watched, step: Played): void {
    if (!unknown && step.do !== "end") this.audit.tried.push({ step: step.do, state: nameOf(state) });
  }

  private reporter(chat: Watched): Report {
    return (cause, finding, symptom) => {
      if (chat.unknown || finding.result !== "fail") return;
      chat.unknown = !LEAVE_STATE_KNOWN.includes(cause);
      if (this.audit.failures.has(cause)) return;
      const where = this.isTwin ? `the twin's step ${this.stepNumber}` : `step ${this.stepNumber}`;
      this.audit.failures.set(cause, {
        finding: { ...finding, found: `${finding.found}, at ${where}` },
        symptom,
        lastStep: this.isTwin ? undefined : this.stepNumber,
      });
    };
  }

  private advance(chat: Watched, step: Played): void {
    const stepRecord = this.stepRecord(chat, step);
    const saysStuck = stepRecord.shown.value.execution_status === "stuck";
    if (saysStuck && mayBeStuck(chat.state, step, stepRecord)) chat.unknown = true;
    advance(chat.state, step, stepRecord, this.reporter(chat));
  }

  private stepRecord({ ledger }: Watched, { label }: Played): StepRecord {
    const { record } = this;
    const shown = record.body(`${label}:status`, Conversation);
    const end = record.labelled("done", `${label}:heard`)[0]?.seq ?? unobserved(`the end of "${label}"`);
    const calls = record.modelCalls().filter(({ at }) => at > this.previousEnd && at < end);
    const hungUp = record.entries.some(({ kind, seq }) => kind === "model-left" && seq > this.previousEnd && seq < end);
    this.previousEnd = end;
    const reply = record.labelled("reply", label).at(-1);
    const file = record.labelled("done", `${label}:ledger`).at(-1);
    const lines = file?.found?.text.split("\n").slice(ledger.lines, -1) ?? [];
    ledger.lines += lines.length;
    const scripts = record.entries.filter((entry) => entry.kind === "script");
    return {
      sent: record.labelled("request", label)[0]?.body ?? "",
      answered: reply && { value: reply.status, at: reply.seq },
      calls: calls.map(
        (call): Call => ({
          request: record.request(call, ModelRequest),
          authorized: call.value.authorized,
          reply: scripts.find(({ cue }) => cue === call.value.cue)?.replies[call.value.reply ?? -1],
        }),
      ),
      hungUp,
      shown,
      ran: { value: lines, at: file?.seq ?? shown.at },
    };
  }

  /** Checks the history that was read under this label, and the sockets that were closed after that reading. */
  private read(chat: Watched, label: string, connections: readonly Connection[]): void {
    const saved = history(this.record, label);
    const report = this.reporter(chat);
    checkHistory(chat.state, chat.saved, saved, report);
    for (const connection of connections) checkSocket(this.record, connection, saved, report);
    chat.saved = saved;
  }

  private checkGone(chat: Watched, { label }: Played): void {
    const { status, seq } = this.record.reply(`${label}:status`);
    this.reporter(chat)(
      "stays-deleted",
      equal("for a deleted conversation the status", { value: status, at: seq }, 404),
    );
  }
}

function isComparable(chat: Watched | undefined): chat is Watched {
  return chat !== undefined && !chat.unknown && !chat.deleted;
}

function differenceBetween(original: Walk, twin: Walk): Failure | undefined {
  for (const [index, chat] of original.chats.entries()) {
    const twinChat = twin.chats[index];
    if (!isComparable(chat) || !isComparable(twinChat)) continue;
    const difference = firstDifference(chat.saved, twinChat.saved);
    if (difference) return difference;
  }
  return undefined;
}

function leakIn(record: Observed): Finding {
  endOf(record);
  const all = (["reply", "frame", "model-call"] as const).flatMap((kind) => places(record, kind));
  const leak = all.find(({ content }) => /marker-\w+-[0-9a-f]{16}/.test(content.text));
  return leak ? broken(`no secret in ${leak.what}`, secretIn(leak.content.text), leak.at) : noKeyIn(all);
}

function walk(record: Observed, sequence: Sequence, result: Audit): void {
  const original = new Walk(record, sequence, false, result);
  original.run();
  if (!sequence.twin) return;
  const twin = new Walk(record, sequence, true, result);
  twin.run();
  // A restart during a model call ends the run, and so is allowed to change the history.
  if (sequence.twin === "no restart" && original.restartedDuringCall) return;
  const finding = differenceBetween(original, twin);
  if (finding) result.failures.set(TWIN_CAUSES[sequence.twin], { finding });
}

/** A pure function of its arguments: each call makes a new result. */
export function audit(record: Observed, sequence: Sequence): Audit {
  if (record.labelled("done", "over").length === 0) unobserved("the last step");
  const result: Audit = { failures: new Map(), tried: [] };
  const leak = leakIn(record);
  if (leak.result === "fail") result.failures.set("no-leak", { finding: leak });
  try {
    walk(record, sequence, result);
  } catch (error) {
    // A reply that cannot be read ends the walk. That is one failure, and it erases no earlier failure.
    const finding = findingOf(error);
    if (finding.result === "fail") result.failures.set("well-formed", { finding });
    if (result.failures.size === 0 || !(error instanceof Settled)) throw error;
  }
  return result;
}
