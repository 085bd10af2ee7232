/**
 * A rule for any scenario with a model. The witness does not say for which conversation a call was made, nor whether the
 * server read the answer. So the rule takes two bounds from the record. After plain turns the two are equal.
 */
import { all, broken, edit, type Finding, HOLDS, type Observed, type Rule, rule } from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { reporting, sum, type Tokens, tokens } from "./counts.ts";
import {
  type Answered,
  answeredCalls,
  type Exchange,
  exchangesOf,
  member,
  parsed,
  type Report,
  reportsOf,
} from "./record.ts";

/** A user's message, the conversation to which it was sent, and the entry that sent it. */
interface Message {
  readonly id: string;
  readonly text: string;
  readonly at: number;
}

function messagesOf(exchanges: readonly Exchange[]): Message[] {
  return exchanges.flatMap(({ request: { method, path, body = "", seq: at }, reply }): Message[] => {
    if (method !== "POST") return [];
    const id = /^\/api\/conversations\/([^/]+)\/events$/.exec(path)?.[1];
    if (id !== undefined) return [{ id, text: body, at }];
    const initial = member(parsed(body), "initial_message");
    const created = initial && member(parsed(reply?.body.text), "id");
    return typeof created === "string" ? [{ id: created, text: JSON.stringify(initial), at }] : [];
  });
}

/** An answered call, and the message that has its cue, if the cue was sent to one conversation only. */
interface Traced extends Answered {
  readonly message: Message | undefined;
}

function traced(answered: Answered, messages: readonly Message[]): Traced {
  const withCue = messages.filter(({ text }) => text.includes(answered.cue));
  const receivers = new Set(withCue.map(({ id }) => id));
  return { ...answered, message: receivers.size === 1 ? withCue[0] : undefined };
}

/** After one of these requests, a call with a turn's cue may be cut short, or be no step of that turn. */
const UNSETTLING = /\/(interrupt|fork|ask_agent|goal)\b/;

/**
 * The report that shows that the call's conversation has used the answer: the first that says `finished` after the call,
 * from the same server process. Only the agent's own steps count, which are the calls that offer tools.
 */
function receiptOf(
  record: Observed,
  { call, message, isPrompt }: Traced,
  reports: readonly Report[],
  exchanges: readonly Exchange[],
): Report | undefined {
  if (!message || !isPrompt || record.modelRequest(call).value.tools.length === 0) return undefined;
  const receipt = reports.find(
    ({ id, isFinished, request }) => id === message.id && isFinished && request.seq > call.at,
  );
  if (!receipt) return undefined;
  const isMeanwhile = (seq: number): boolean => seq > message.at && seq < receipt.reply.seq;
  const wasKilled = record.entries.some(({ kind, seq }) => (kind === "restart" || kind === "kill") && isMeanwhile(seq));
  const wasUnsettled = exchanges.some(({ request }) => UNSETTLING.test(request.path) && isMeanwhile(request.seq));
  return wasKilled || wasUnsettled ? undefined : receipt;
}

/** Every call before the reply, but for those of another conversation. A fork may have the counts of its source. */
function mostOf(report: Report, calls: readonly Traced[]): Traced[] {
  const mayBeOwn = ({ message }: Traced): boolean => report.isFork || !message || message.id === report.id;
  return calls.filter((each) => each.call.at < report.reply.seq && mayBeOwn(each));
}

interface Received extends Traced {
  readonly receipt: Report | undefined;
}

/** The calls that the conversation has surely used. An id can be used again after a deletion. */
function leastOf(report: Report, calls: readonly Received[], reports: readonly Report[]): Received[] {
  const creations = reports.filter(({ id, reply }) => id === report.id && reply.status === 201);
  const createdAt = creations.findLast(({ request }) => request.seq <= report.request.seq)?.request.seq ?? 0;
  return calls.filter(({ call, receipt }) => {
    if (receipt?.id !== report.id || call.at < createdAt) return false;
    return receipt === report || receipt.reply.seq < report.request.seq;
  });
}

function exceeds(a: Tokens, b: Tokens): boolean {
  return a.input > b.input || a.output > b.output;
}

function inWords({ input, output }: Tokens): string {
  return `${input} input and ${output} output tokens`;
}

function isWithin({ counted, reply }: Report, least: readonly Answered[], most: readonly Answered[]): Finding {
  const total = (calls: readonly Answered[]): Tokens => sum(...calls.map(({ usage }) => usage));
  const failure = (bound: string, calls: readonly Answered[]): Finding =>
    broken(
      `in "${reply.label}" ${bound} the ${inWords(total(calls))} of the model's answers`,
      inWords(counted),
      ...calls.map(({ call }) => call.at),
      reply.seq,
    );
  if (exceeds(counted, total(most))) return failure("at most", most);
  return exceeds(total(least), counted) ? failure("at least", least) : HOLDS;
}

/** `except` are the labels of the replies to leave out, by their start. */
export function usageEqualsWitness(...except: string[]): Rule {
  return rule({
    name: "usage-equals-witness",
    promise:
      "A conversation counts the tokens of each turn that it has finished, and none that the model did not report",
    common: true,
    wrongCases: [
      edit.field("turn:status", "stats.usage_to_metrics", {}),
      reporting("turn:status", "chat", tokens(2, 2)),
    ],
    check(record) {
      const exchanges = exchangesOf(record);
      const reports = reportsOf(record, exchanges);
      const messages = messagesOf(exchanges);
      const calls = answeredCalls(record)
        .map((answered) => traced(answered, messages))
        .map((call) => ({ ...call, receipt: receiptOf(record, call, reports, exchanges) }));
      const findings = reports
        .filter(({ reply }) => !except.some((start) => reply.label.startsWith(start)))
        .map((report) => isWithin(report, leastOf(report, calls, reports), mostOf(report, calls)));
      return all(HOLDS, ...findings, () => {
        // A later reply could still break the rule.
        endOf(record);
        return HOLDS;
      });
    },
  });
}
