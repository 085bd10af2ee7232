/** What any scenario's record shows of token counts: the server's reports, and the model's answers. */
import { type Entry, type ModelCall, type ModelReply, type Observed, type Seen, shape } from "../../kit/index.ts";
import { countsIn, Stats, sum, type Tokens, tokens } from "./counts.ts";

type Request = Extract<Entry, { kind: "request" }>;
type Reply = Extract<Entry, { kind: "reply" }>;

export interface Exchange {
  readonly request: Request;
  readonly reply: Reply | undefined;
}

export function exchangesOf({ entries }: Observed): Exchange[] {
  const replies = new Map(entries.flatMap((entry) => (entry.kind === "reply" ? [[entry.step, entry] as const] : [])));
  return entries.flatMap((entry) =>
    entry.kind === "request" ? { request: entry, reply: replies.get(entry.step) } : [],
  );
}

export function parsed(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

export function member(value: unknown, name: string): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined;
}

/** One conversation, as one reply shows it. */
export interface Report {
  readonly id: string;
  readonly isFinished: boolean;
  readonly counted: Tokens;
  /** The request that made the conversation. An id can be used again after a deletion. */
  readonly creation: Request;
  readonly request: Request;
  readonly reply: Reply;
}

const Reported = shape("conversation", {
  id: "string",
  execution_status: "string",
  stats: Stats,
});

/** The routes that show one conversation, a list of them, or a page. */
const SHOWS_CONVERSATIONS = /^\/api\/conversations(\/[^/?]+(\/fork)?)?(\?|$)/;

/** An ACP agent is left out, since it has a model that no witness sees. */
function conversationsIn({ body }: Reply): unknown[] {
  const value = parsed(body.text);
  const shown = [member(value, "items") ?? value].flat();
  return shown.filter((each) => member(member(each, "agent"), "kind") === "Agent");
}

/**
 * The reports on the conversations that the scenario has made. A list also shows those of other scenarios.
 * A report with no `stats` fails the rule. A second server is left out, since it may show an older state.
 */
export function reportsOf(record: Observed, exchanges: readonly Exchange[]): Report[] {
  const madeBy = new Map<unknown, Request>();
  const reports: Report[] = [];
  for (const { request, reply } of exchanges) {
    if (!reply || reply.status >= 300 || request.to === "second" || !SHOWS_CONVERSATIONS.test(request.path)) continue;
    for (const shown of conversationsIn(reply)) {
      if (reply.status === 201) madeBy.set(member(shown, "id"), request);
      const creation = madeBy.get(member(shown, "id"));
      if (!creation) continue;
      const { value, at } = record.parse(JSON.stringify(shown), Reported, reply.seq);
      const counted = sum(...Object.values(countsIn(record, value.stats, at)));
      reports.push({
        id: value.id,
        isFinished: value.execution_status === "finished",
        counted,
        creation,
        request,
        reply,
      });
    }
  }
  return reports;
}

/** A model call that got an answer. */
export interface Answered {
  readonly call: Seen<ModelCall>;
  readonly cue: string;
  /** Without limit for a raw body or a cut stream, whose tokens a server can only guess. */
  readonly usage: Tokens;
  /** Whether the provider sent all of the answer at once. */
  readonly isPrompt: boolean;
}

const DEFAULT_USAGE = tokens(1, 1);
const UNKNOWN_USAGE = tokens(Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY);

function replyTo({ entries }: Observed, { value: call, at }: Seen<ModelCall>): ModelReply | undefined {
  const scripts = entries.filter((entry) => entry.kind === "script");
  const script = scripts.findLast(({ cue, seq }) => cue === call.cue && seq < at);
  if (call.byDefault) return script?.otherwise;
  return call.reply === null ? undefined : script?.replies[call.reply];
}

export function answeredCalls(record: Observed): Answered[] {
  return record.modelCalls().flatMap((call): Answered[] => {
    const { cue } = call.value;
    const reply = replyTo(record, call);
    if (cue === null || !reply || reply.kind === "error") return [];
    if (reply.kind === "raw") return reply.body === null ? [] : [{ call, cue, usage: UNKNOWN_USAGE, isPrompt: false }];
    const isCut = reply.kind === "stream" && reply.end !== "stop";
    if (isCut) return [{ call, cue, usage: UNKNOWN_USAGE, isPrompt: false }];
    return [{ call, cue, usage: reply.usage ?? DEFAULT_USAGE, isPrompt: !reply.held }];
  });
}
