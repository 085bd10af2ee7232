/** Walks the record of one sequence beside the model, and gives what was wrong in it. */

import { findingOf, Settled } from "../../kit/finding.ts";
import { broken, equal, type Failure, type Finding, type Observed, unobserved } from "../../kit/index.ts";
import { type Events, history, sameEvents } from "../history.ts";
import { endOf } from "../rules.ts";
import { Conversation, ModelRequest } from "../schemas.ts";
import { noKeyIn, places } from "../secret/markers.ts";
import { wasClosed } from "../sockets/channel.ts";
import type { CauseName } from "./causes.ts";
import {
  advance,
  type Call,
  carriedThrough,
  markOf,
  mayBeStuck,
  modelIn,
  nameOf,
  type Report,
  type Sight,
  type State,
  secretIn,
} from "./model.ts";
import { AWKWARD } from "./play.ts";
import { type Played, playedSteps, type Sequence, type Twin } from "./sequence.ts";
import { type Connection, checkSocket } from "./sockets.ts";

/** After any other, the model no longer knows the conversation's state, and says no more of it. */
const LEAVE_STATE_KNOWN: readonly CauseName[] = [
  "says-paused",
  "live-order",
  "socket-never-repeats",
  "new-policy-shown",
  "result-follows-call",
  "waiting-call-survives",
  "closes-on-delete",
];

const COMPARISONS: Record<Twin, CauseName> = {
  "no sockets": "same-without-sockets",
  "no restart": "same-without-restart",
  "other streaming": "same-when-streaming",
  "busy neighbour": "same-beside-neighbour",
};

export interface Audit {
  /** The first failure of each cause. */
  readonly failures: Map<CauseName, Failure>;
  /** Each step that was taken, and the state that its conversation was in. */
  readonly tried: [step: string, state: string][];
}

interface Watched {
  state: State;
  saved: Events;
  readonly connections: Connection[];
  /** A fork shares its source's workspace, and so this count of the ledger's lines. */
  readonly ledger: { lines: number };
  deleted?: boolean;
  unknown?: boolean | undefined;
}

class Walk {
  readonly chats: Watched[] = [];
  /** Whether a restart cut a run short. */
  cutShort = false;
  private heard = -1;
  private place = "";

  constructor(
    private readonly record: Observed,
    private readonly sequence: Sequence,
    private readonly audit: Audit,
  ) {}

  take(step: Played): void {
    const { record } = this;
    const { label } = step;
    this.place = `${label.startsWith("twin") ? "the twin's " : ""}step ${step.number}`;
    if (step.do === "create") this.create(label);
    else if (step.do === "restart")
      for (const [index, chat] of this.chats.entries()) this.restart(chat, { ...step, label: `${label}.${index}` });
    else if (record.labelled("reply", `${label}:status`).length > 0) this.act(this.chats[step.chat] as Watched, step);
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
    this.heard = seq;
  }

  private restart(chat: Watched, step: Played): void {
    if (chat.deleted) {
      this.checkGone(chat, step);
      return;
    }
    this.cutShort ||= chat.state.holding !== undefined;
    this.note(chat, step);
    this.read(chat, `${step.label}:history`, chat.connections.splice(0));
    chat.state = carriedThrough(chat.state, "restart");
    this.advance(chat, step);
  }

  private act(chat: Watched, step: Played): void {
    const { label } = step;
    const { connections } = chat;
    this.note(chat, step);
    if (step.do === "delete") {
      const { status, seq } = this.record.reply(label);
      this.read(chat, `${label}:history`, connections);
      this.reporter(chat)("step-acknowledged", equal("to delete the status", { value: status, at: seq }, 200));
      chat.deleted = true;
      for (const each of connections)
        if (this.record.labelled("stall", each.label).length === 0)
          this.reporter(chat)("closes-on-delete", wasClosed(this.record, each.label));
      this.checkGone(chat, step);
    } else if (step.do === "fork") {
      this.read(chat, `${label}:history`, []);
      const fork = { ...chat, state: { ...carriedThrough(chat.state, "fork"), title: undefined }, connections: [] };
      this.chats.push(fork);
      this.read(fork, `${label}:copy`, []);
      this.advance(fork, step);
    } else {
      if (step.do === "connect") connections.push(step);
      if (step.do === "leave" || step.do === "end")
        this.read(chat, `${label}:history`, connections.splice(step.do === "end" ? 0 : -1));
      this.advance(chat, step);
    }
  }

  private note({ state, unknown }: Watched, step: Played): void {
    if (!unknown && step.do !== "end") this.audit.tried.push([step.do, nameOf(state)]);
  }

  private reporter(chat: Watched): Report {
    return (cause, finding) => {
      if (chat.unknown || finding.result !== "fail") return;
      if (!this.audit.failures.has(cause))
        this.audit.failures.set(cause, { ...finding, found: `${finding.found}, at ${this.place}` });
      chat.unknown = !LEAVE_STATE_KNOWN.includes(cause);
    };
  }

  private advance(chat: Watched, step: Played): void {
    const sight = this.sight(chat, step);
    chat.unknown ||= sight.shown.value.execution_status === "stuck" && mayBeStuck(chat.state, step, sight);
    advance(chat.state, step, sight, this.reporter(chat));
  }

  private sight({ ledger }: Watched, { label }: Played): Sight {
    const { record } = this;
    const shown = record.body(`${label}:status`, Conversation);
    const end = record.labelled("done", `${label}:heard`)[0]?.seq ?? unobserved(`the end of "${label}"`);
    const calls = record.modelCalls().filter(({ at }) => at > this.heard && at < end);
    const hungUp = record.entries.some(({ kind, seq }) => kind === "model-left" && seq > this.heard && seq < end);
    this.heard = end;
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

  private read(chat: Watched, label: string, connections: readonly Connection[]): void {
    const [saved, report] = [history(this.record, label), this.reporter(chat)];
    report(
      "history-only-grows",
      sameEvents(chat.saved.events, { ...saved, events: saved.events.slice(0, chat.saved.events.length) }),
    );
    for (const [cause, kind, source] of [
      ["keeps-messages", "message", "user"],
      ["keeps-answers", "reply", "agent"],
    ] as const) {
      const said = saved.events.filter(
        ({ event }) => event.source === source && (event.kind === "MessageEvent" || event.tool_name === "finish"),
      );
      const value = said
        .map(({ event }) => event.llm_message ?? event.action)
        .map((content) => `${markOf(content)}${JSON.stringify(content)?.includes(AWKWARD) ? "" : " mangled"}`);
      report(
        cause,
        equal(
          "in the history",
          { value, at: saved.end },
          chat.state.said.filter((mark) => mark.startsWith(kind)),
        ),
      );
    }
    const errors = saved.events.filter(({ event }) => event.kind === "ConversationErrorEvent").length;
    if (errors < (chat.state.errors ?? 0))
      report("keeps-errors", broken(`${chat.state.errors} error events`, `${errors}`, saved.end));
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

/** A history without its ids, times and updates of state. */
function gist({ events }: Events): string[] {
  return events.flatMap(({ event }) =>
    event.kind === "ConversationStateUpdateEvent" ? [] : `${event.kind} ${markOf(event)}`.trim(),
  );
}

function compare(first: Watched, twin: Watched | undefined): Finding | undefined {
  if (!twin || [first, twin].some(({ unknown, deleted }) => unknown || deleted)) return undefined;
  const [wanted, found] = [gist(first.saved), gist(twin.saved)];
  const at = [...wanted, "the end"].findIndex((each, index) => each !== (found[index] ?? "the end"));
  return at < 0
    ? undefined
    : broken(
        `${wanted[at] ?? "no more events"} in the twin too`,
        found[at] ?? "no more events",
        first.saved.end,
        twin.saved.end,
      );
}

function leakIn(record: Observed): Finding {
  endOf(record);
  const all = (["reply", "frame", "model-call"] as const).flatMap((kind) => places(record, kind));
  const leak = all.find(({ content }) => /marker-\w+-[0-9a-f]{16}/.test(content.text));
  return leak ? broken(`no secret in ${leak.what}`, secretIn(leak.content.text), leak.at) : noKeyIn(all);
}

function check(record: Observed, sequence: Sequence, result: Audit): void {
  const [first, twin] = (sequence.twin ? [false, true] : [false]).map((asTwin) => {
    const walk = new Walk(record, sequence, result);
    for (const step of playedSteps(sequence, asTwin)) walk.take(step);
    return walk;
  });
  const comparable = first && twin && !(sequence.twin === "no restart" && first.cutShort);
  const difference = comparable && first.chats.map((chat, index) => compare(chat, twin.chats[index])).find(Boolean);
  if (sequence.twin && difference && difference.result === "fail")
    result.failures.set(COMPARISONS[sequence.twin], difference);
}

export function audit(record: Observed, sequence: Sequence): Audit {
  if (record.labelled("done", "over").length === 0) unobserved("the last step");
  const result: Audit = { failures: new Map(), tried: [] };
  const leak = leakIn(record);
  if (leak.result === "fail") result.failures.set("no-leak", leak);
  try {
    check(record, sequence, result);
  } catch (error) {
    // What cannot be read ends the walk. It is one failure, and erases none that came before.
    const finding = findingOf(error);
    if (finding.result === "fail") result.failures.set("well-formed", finding);
    if (result.failures.size === 0 || !(error instanceof Settled)) throw error;
  }
  return result;
}
