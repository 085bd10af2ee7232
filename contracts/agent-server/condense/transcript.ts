/** What a model was sent, as one short line for each thing that was said. */
import {
  broken,
  type Finding,
  HOLDS,
  type ModelMessage,
  type ModelRequest,
  type Observed,
  type Seen,
  unobserved,
} from "../../kit/index.ts";
import { cueOf } from "../history.ts";

/** The requests to the model that was scripted under this label. */
export function requestsTo(record: Observed, model: string): Seen<ModelRequest>[] {
  const cue = cueOf(record, model);
  return record.modelCalls().flatMap((call) => (call.value.cue === cue ? record.modelRequest(call) : []));
}

/** A negative index counts from the end. */
export function requestTo(record: Observed, model: string, index: number): Seen<ModelRequest> {
  return requestsTo(record, model).at(index) ?? unobserved(`that call of the model "${model}"`);
}

/** A server may join the messages of one role, so each line of a message stands by itself. */
function linesOf(message: ModelMessage): string[] {
  if (message.role === "tool") return ["result"];
  const said = message.text.split("\n").filter((line) => line !== "");
  const calls = message.role === "assistant" ? message.toolCalls : [];
  const thoughts = calls.map((call) => /"thought": ?"([^"]*)"/.exec(call.arguments)?.[1] ?? call.name);
  return [...said.map((line) => `${message.role}: ${line}`), ...thoughts.map((thought) => `thinks: ${thought}`)];
}

/** The request has a system prompt, and then exactly these lines. */
export function transcriptIs({ value, at }: Seen<ModelRequest>, expected: readonly string[]): Finding {
  if (value.system === "") return broken("a system prompt in the request to the model", "none", at);
  const found = value.messages.flatMap(linesOf).join(" | ");
  const wanted = expected.join(" | ");
  return found === wanted ? HOLDS : broken(`the model to get "${wanted}"`, `"${found}"`, at);
}

export function fromUser(...texts: readonly string[]): string[] {
  return texts.map((text) => `user: ${text}`);
}

/** Messages that make a history long enough to condense. */
export const NOTES = ["note 1", "note 2", "note 3", "note 4", "note 5", "note 6", "note 7", "note 8"] as const;
export const SUMMARY = "the summary";
