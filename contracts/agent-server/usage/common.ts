/**
 * A rule for any scenario with a model. The witness does not say for which conversation a call was made, nor whether the
 * server read the answer. So the rule takes two bounds from the record. After plain turns the two are equal.
 */
import { all, broken, edit, type Finding, HOLDS, type Observed, type Rule, rule } from "../../kit/index.ts";
import { reachedLastStep } from "../common/last-step.ts";
import { sum, type Tokens } from "./counts.ts";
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

/** An answered call, and the message that has its cue, if the cue went to one conversation only. */
interface Traced extends Answered {
  readonly message: Message | undefined;
}

/** Whether the cue also took another way than these messages, as in a tool call that starts a sub-agent or a child. */
function wasPassedOn({ entries }: Observed, cue: string, messages: readonly Message[]): boolean {
  return entries.some((entry) => {
    if (entry.kind === "script") return JSON.stringify(entry.replies).includes(cue);
    const isOtherWay =
      ["request", "stream", "send"].includes(entry.kind) && !messages.some(({ at }) => at === entry.seq);
    return isOtherWay && JSON.stringify(entry).includes(cue);
  });
}

function traced(record: Observed, answered: Answered, messages: readonly Message[]): Traced {
  const withCue = messages.filter(({ text }) => text.includes(answered.cue));
  const receivers = new Set(withCue.map(({ id }) => id));
  const isKnown = receivers.size === 1 && !wasPassedOn(record, answered.cue, withCue);
  return { ...answered, message: isKnown ? withCue[0] : undefined };
}

/** After one of these requests, a call with a turn's cue may be cut short, or be no step of that turn. */
const UNSETTLING = /\/(interrupt|fork|ask_agent|condense|goal)\b/;

function wasKilled({ entries }: Observed, after: number, before: number): boolean {
  return entries.some(({ kind, seq }) => (kind === "restart" || kind === "kill") && seq > after && seq < before);
}

/**
 * The conversations whose model was changed before they had a message, since their creation or since a restart.
 * Release 1.58.2 does not count that model's tokens, which USAGE-SWITCH-001/counts-after-early-switch judges.
 */
function switchedEarly(record: Observed, exchanges: readonly Exchange[], messages: readonly Message[]): string[] {
  return exchanges.flatMap(({ request: { path, seq } }) => {
    const id = /^\/api\/conversations\/([^/]+)\/switch_(llm|profile)$/.exec(path)?.[1];
    if (id === undefined) return [];
    const last = messages.findLast((message) => message.id === id && message.at < seq);
    return last && !wasKilled(record, last.at, seq) ? [] : id;
  });
}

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
  const wasUnsettled = exchanges.some(({ request }) => UNSETTLING.test(request.path) && isMeanwhile(request.seq));
  return wasKilled(record, message.at, receipt.reply.seq) || wasUnsettled ? undefined : receipt;
}

/**
 * Every call but those of another conversation. A fork may have the counts of its source.
 * Later calls count too, since a call can enter the record after the server has used its answer.
 */
function mostOf({ id, creation }: Report, calls: readonly Traced[]): Traced[] {
  const isFork = creation.path.includes("/fork");
  return calls.filter(({ message }) => isFork || !message || message.id === id);
}

interface Received extends Traced {
  readonly receipt: Report | undefined;
}

/** The calls that the conversation has surely used. */
function leastOf(report: Report, calls: readonly Received[]): Received[] {
  return calls.filter(({ call, receipt }) => {
    if (receipt?.id !== report.id || call.at < report.creation.seq) return false;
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

const INVENTED_METRICS = { accumulated_token_usage: { prompt_tokens: 1e9, completion_tokens: 0 } };

export function usageEqualsWitness(): Rule {
  return rule({
    name: "usage-equals-witness",
    promise:
      "A conversation counts the tokens of each turn that it has finished, and none that the model did not report",
    symptom: "A conversation's token count lacked a finished turn, or had tokens that the model did not report",
    severity: "medium",
    common: true,
    wrongCases: [edit.field("*", "stats.usage_to_metrics.invented", INVENTED_METRICS, '"usage_to_metrics"')],
    check(record) {
      const exchanges = exchangesOf(record);
      const reports = reportsOf(record, exchanges);
      const messages = messagesOf(exchanges);
      const calls = answeredCalls(record)
        .map((answered) => traced(record, answered, messages))
        .map((call) => ({ ...call, receipt: receiptOf(record, call, reports, exchanges) }));
      const uncounted = switchedEarly(record, exchanges, messages);
      const findings = reports.map((report) => {
        const least = uncounted.includes(report.id) ? [] : leastOf(report, calls);
        return isWithin(report, least, mostOf(report, calls));
      });
      return all(HOLDS, ...findings, () => reachedLastStep(record));
    },
  });
}
