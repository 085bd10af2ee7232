/** What the witness says about the model that a conversation used. */
import {
  all,
  broken,
  each,
  equal,
  type Finding,
  type ModelCall,
  type Observed,
  proof,
  type Seen,
} from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { cueOf } from "../history.ts";

/** The calls for the script with this label. */
export function callsOf(record: Observed, script: string): Seen<ModelCall>[] {
  const cue = cueOf(record, script);
  return record.modelCalls().filter(({ value }) => value.cue === cue);
}

/** Checks each call for the script with this label. Blocks the rule if there is no call. */
export function eachCall(record: Observed, script: string, check: (call: Seen<ModelCall>) => Finding): Finding {
  const calls = callsOf(record, script);
  return all(each(calls, check), proof(`a model call for "${script}"`, calls.length > 0));
}

/** There is a call, and each has the provider's key and names the model that `model` made under this name. */
export function usedModel(record: Observed, calls: readonly Seen<ModelCall>[], name: string): Finding {
  if (calls.length === 0) return broken(`a call to the model "${name}"`, "none", endOf(record));
  return each(calls, (call) => {
    const used = { model: record.modelRequest(call).value.model, hasKey: call.value.authorized };
    return equal("a call with", { value: used, at: call.at }, { model: cueOf(record, `${name}:model`), hasKey: true });
  });
}
