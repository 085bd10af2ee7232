/** The checks that many rules share. */
import {
  broken,
  type Entry,
  each,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Scenario,
  type Seen,
  scenario,
  unobserved,
} from "../kit/index.ts";
import { cueOf, history, holdsTurn } from "./history.ts";
import { Conversation, ModelRequest } from "./schemas.ts";

/** Nearly every scenario begins by creating a conversation, so one fault stops them all. */
export function chatScenario(definition: Omit<Parameters<typeof scenario>[0], "stoppedBy">): Scenario {
  return scenario({ stoppedBy: ["create-fails"], ...definition });
}

/** The last status that was read under this label. */
export function statusIs(record: Observed, label: string, ...allowed: string[]): Finding {
  const { value, at } = record.body(`${label}:status`, Conversation);
  return equal(`after "${label}" the status`, { value: value.execution_status, at }, ...allowed);
}

export function answers(record: Observed, label: string, ...statuses: number[]): Finding {
  return equal(`to "${label}" the status`, record.status(label), ...statuses);
}

export function refuses(record: Observed, label: string): Finding {
  const { value, at } = record.status(label);
  return value !== null && value >= 400 && value < 500
    ? HOLDS
    : broken(`4xx to "${label}"`, `${value ?? "no answer"}`, at);
}

export function fileHas(record: Observed, label: string, text: string): Finding {
  return equal(`in "${label}"`, record.found(label), text);
}

/** By itself this proves nothing: the rule also needs `wasWritten`, for a file in the same folder. */
export function noFile(record: Observed, label: string): Finding {
  const { value, at } = record.found(label);
  return value === null ? HOLDS : broken(`no file at "${label}"`, "one", at);
}

/** The proof that an action which does run leaves a file where the controller finds it. */
export function wasWritten(record: Observed, label: string): Finding {
  return proof(`the file "${label}", from an action that was allowed to run`, Boolean(record.found(label).value));
}

/** Whether the request got 200, and a body that has each of these texts. */
export function wasServed(record: Observed, label: string, ...texts: string[]): boolean {
  const { status, body } = record.reply(label);
  return status === 200 && texts.every((text) => body.text.includes(text));
}

/** The turn finished, and the history "saved", or the one named, has it. */
export function completesTurn(record: Observed, turn: string, saved = "saved"): Finding {
  const finished = statusIs(record, turn, "finished");
  return finished.result === "pass" ? holdsTurn(record, turn, history(record, saved)) : finished;
}

/** A count of calls means something only once the scenario is over. */
export function endOf(record: Observed): number {
  return record.labelled("end", "end")[0]?.seq ?? unobserved("the scenario's end");
}

/** Where the first entry of this kind and label is. The scenario may have stopped before it, which blocks the rule. */
export function placeOf(record: Observed, kind: Entry["kind"], label: string): number {
  return record.labelled(kind, label)[0]?.seq ?? unobserved(`the ${kind} "${label}"`);
}

/** The model calls in which this turn's question stands last. */
export function callsOf(record: Observed, turn: string): Seen<ModelRequest>[] {
  const cue = cueOf(record, turn);
  return record.modelCalls().flatMap((call) => (call.value.cue === cue ? [record.request(call, ModelRequest)] : []));
}

export function callsAre(record: Observed, turn: string, ...counts: number[]): Finding {
  const [calls, end] = [callsOf(record, turn), endOf(record)];
  if (counts.includes(calls.length)) return HOLDS;
  return broken(
    `${counts.join(" or ")} model calls for "${turn}"`,
    `${calls.length}`,
    ...calls.map(({ at }) => at),
    end,
  );
}

/** The turn's last request has these texts, in this order. */
export function carries(record: Observed, turn: string, ...texts: string[]): Finding {
  const call = callsOf(record, turn).at(-1);
  if (!call) return broken(`a model call for "${turn}"`, "none", endOf(record));
  let rest = JSON.stringify(call.value.messages);
  return each(texts, (text) => {
    const place = rest.indexOf(text);
    rest = rest.slice(place + 1);
    return place < 0
      ? broken(`the request for "${turn}" to have ${text} in its place`, "one that does not", call.at)
      : HOLDS;
  });
}

/** Each call of the turn names the model that was made under this label. */
export function callsModel(record: Observed, turn: string, model: string): Finding {
  return each(callsOf(record, turn), ({ value, at }) =>
    equal("the model", { value: value.model, at }, cueOf(record, `${model}:model`)),
  );
}

function parses(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/** As real providers demand: arguments are JSON, and each tool call is followed at once by its one result. */
export function isWellFormed({ value: { messages }, at }: Seen<ModelRequest>): Finding {
  let open: string[] = [];
  for (const { role, tool_call_id: id = "", tool_calls: calls } of [...messages, { role: "end" }]) {
    if (role === "tool" && !open.includes(id))
      return broken("a tool call before each result", `a result for ${id} without one`, at);
    if (role !== "tool" && open.length > 0) return broken(`a result for ${open[0]}`, "none after its call", at);
    const bad = calls?.find((call) => !parses(call.function.arguments));
    if (bad) return broken("arguments that are JSON", bad.function.arguments, at);
    open = role === "tool" ? open.filter((other) => other !== id) : (calls ?? []).map((call) => call.id);
  }
  return HOLDS;
}

export function wellFormedRequests(record: Observed): Finding {
  const finding = each(record.modelCalls(), (call) => isWellFormed(record.request(call, ModelRequest)));
  if (finding.result === "pass") endOf(record);
  return finding;
}

/** The proof that requests had a tool call and a result to get wrong. */
export function sentToolResult(requests: readonly Seen<ModelRequest>[]): Finding {
  const sent = requests.some(({ value }) => value.messages.some(({ role }) => role === "tool"));
  return proof("a request to the model with a tool's result", sent);
}

export function opensWithOnePrompt(record: Observed, turn: string): Finding {
  return each(callsOf(record, turn), ({ value: { messages }, at }) =>
    equal(
      "system prompts at",
      { value: messages.flatMap(({ role }, index) => (role === "system" ? [index] : [])), at },
      [0],
    ),
  );
}

/** How many events of this kind the history has. */
export function eventsAre(record: Observed, label: string, kind: string, count: number): Finding {
  const { events, end } = history(record, label);
  return equal(
    `as the number of ${kind}s`,
    { value: events.filter(({ event }) => event.kind === kind).length, at: end },
    count,
  );
}

/** The text that `Chat.note` stored under this label. */
export function noteOf(record: Observed, label: string): string {
  return /note-\w+/.exec(record.labelled("request", label)[0]?.body ?? "")?.[0] ?? unobserved(`the note "${label}"`);
}

function timesIn(record: Observed, label: string, text: string): Seen<number> {
  const { events, end } = history(record, label);
  const found = events.filter(({ event }) => event.kind === "MessageEvent" && JSON.stringify(event).includes(text));
  return { value: found.length, at: end };
}

export function hasText(record: Observed, label: string, text: string): Finding {
  const { value, at } = timesIn(record, label, text);
  return value === 1 ? HOLDS : broken(`${text} 1 times in the history "${label}"`, `${value}`, at);
}

/** The proof that a history shows its messages: it has this one. */
export function showsText(record: Observed, label: string, text: string): Finding {
  return proof(`the message ${text} in the history "${label}"`, timesIn(record, label, text).value > 0);
}

/** No message of the history has the text `absent`, though one has the text `present`. */
export function lacksText(record: Observed, label: string, texts: { absent: string; present: string }): Finding {
  const { value, at } = timesIn(record, label, texts.absent);
  if (value > 0) return broken(`${texts.absent} 0 times in the history "${label}"`, `${value}`, at);
  return showsText(record, label, texts.present);
}
