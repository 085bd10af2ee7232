/** The checks of what the server sends to the model. */
import {
  broken,
  each,
  equal,
  type Failure,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Seen,
} from "../kit/index.ts";
import { endOf } from "./checks.ts";
import { cueOf } from "./history.ts";
import { ModelRequest } from "./schemas.ts";

/** The model calls of a turn: the calls in which the turn's question is the last question. */
export function modelCallsOf(record: Observed, turn: string): Seen<ModelRequest>[] {
  const cue = cueOf(record, turn);
  return record.modelCalls().flatMap((call) => (call.value.cue === cue ? [record.request(call, ModelRequest)] : []));
}

export function modelCallCountIs(record: Observed, turn: string, ...counts: number[]): Finding {
  const calls = modelCallsOf(record, turn);
  const end = endOf(record);
  if (counts.includes(calls.length)) return HOLDS;
  return broken(
    `${counts.join(" or ")} model calls for "${turn}"`,
    `${calls.length}`,
    ...calls.map(({ at }) => at),
    end,
  );
}

/** The turn's last request has these texts, in this order. */
export function lastRequestHas(record: Observed, turn: string, ...texts: string[]): Finding {
  const call = modelCallsOf(record, turn).at(-1);
  if (!call) return broken(`a model call for "${turn}"`, "none", endOf(record));
  let rest = JSON.stringify(call.value.messages);
  return each(texts, (text) => {
    const place = rest.indexOf(text);
    rest = rest.slice(place + 1);
    return place < 0
      ? broken(`the request for "${turn}" to have ${text} in its place`, "a request that does not", call.at)
      : HOLDS;
  });
}

/** Each call of the turn names the model that was made under this label. */
export function callsModel(record: Observed, turn: string, model: string): Finding {
  return each(modelCallsOf(record, turn), ({ value, at }) =>
    equal("the model", { value: value.model, at }, cueOf(record, `${model}:model`)),
  );
}

function isJsonObject(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

export interface RequestFlaw {
  readonly kind: "result-without-call" | "call-without-result" | "arguments-not-json";
  readonly failure: Failure;
}

/**
 * Real providers demand that a tool call's arguments are JSON, and that exactly one result directly follows the call.
 */
export function flawInRequest({ value: { messages }, at }: Seen<ModelRequest>): RequestFlaw | undefined {
  let unanswered: string[] = [];
  // The made-up last message shows a call that is still unanswered at the end.
  for (const { role, tool_call_id: id = "", tool_calls: calls } of [...messages, { role: "end" }]) {
    if (role === "tool" && !unanswered.includes(id)) {
      const failure = broken("a tool call before each result", `a result for ${id} without a call`, at);
      return { kind: "result-without-call", failure };
    }
    if (role !== "tool" && unanswered.length > 0) {
      const failure = broken(`a result for ${unanswered[0]}`, "none after its call", at);
      return { kind: "call-without-result", failure };
    }
    const bad = calls?.find((call) => !isJsonObject(call.function.arguments));
    if (bad)
      return { kind: "arguments-not-json", failure: broken("arguments that are JSON", bad.function.arguments, at) };
    if (role === "tool") unanswered = unanswered.filter((other) => other !== id);
    else unanswered = (calls ?? []).map((call) => call.id);
  }
  return undefined;
}

/** No model request of the scenario has a flaw. */
export function wellFormedRequests(record: Observed): Finding {
  const finding = each(
    record.modelCalls(),
    (call) => flawInRequest(record.request(call, ModelRequest))?.failure ?? HOLDS,
  );
  // A later request could still be wrong, so a pass needs the whole scenario.
  if (finding.result === "pass") endOf(record);
  return finding;
}

/** The proof that requests had a tool call and a result to get wrong. */
export function sentToolResult(requests: readonly Seen<ModelRequest>[]): Finding {
  const sent = requests.some(({ value }) => value.messages.some(({ role }) => role === "tool"));
  return proof("a request to the model with a tool's result", sent);
}

export function opensWithOnePrompt(record: Observed, turn: string): Finding {
  return each(modelCallsOf(record, turn), ({ value: { messages }, at }) =>
    equal(
      "system prompts at",
      { value: messages.flatMap(({ role }, index) => (role === "system" ? [index] : [])), at },
      [0],
    ),
  );
}
