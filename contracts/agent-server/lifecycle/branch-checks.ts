import { broken, equal, type Finding, type Observed, unobserved } from "../../kit/index.ts";
import { answerTo } from "../answers.ts";
import { endOf } from "../checks.ts";
import { isMessageWith } from "../client.ts";
import { cueOf, history } from "../history.ts";
import { modelCallsOf } from "../model-requests.ts";

/** The id of the event that has the model's answer in this turn, from the history "before". */
export function answerOf(record: Observed, turn: string): string {
  const answer = answerTo(cueOf(record, turn));
  const found = history(record, "before").events.find(({ event }) => isMessageWith(event, answer));
  return found?.event.id ?? unobserved(`the answer of the turn "${turn}"`);
}

/** The turn's model request has the questions and answers of exactly these earlier turns, and then its own question. */
export function branchIs(record: Observed, turn: string, earlier: readonly string[]): Finding {
  const call = modelCallsOf(record, turn)[0];
  if (!call) return broken(`a model call for "${turn}"`, "none", endOf(record));
  const names = new Map<string, string>();
  for (const entry of record.entries) {
    if (entry.kind !== "script") continue;
    names.set(answerTo(entry.cue), `answer ${entry.label}`).set(entry.cue, `question ${entry.label}`);
  }
  const texts = JSON.stringify(call.value.messages).match(/(question|answer)-\w+/g) ?? [];
  const value = texts.flatMap((text) => names.get(text) ?? []);
  const expected = [...earlier.flatMap((name) => [`question ${name}`, `answer ${name}`]), `question ${turn}`];
  return equal(`in the model request for "${turn}"`, { value, at: call.at }, expected);
}
