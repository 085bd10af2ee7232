import { broken, HOLDS, type Rule, rule } from "../kit/index.ts";
import { cueOf, history } from "./history.ts";

/** For a scenario that takes these turns, with one reply each, and ends by reading the history "saved". */
export function modelCalls(...turns: string[]): Rule {
  return rule({
    name: "model-calls",
    promise: "The server calls the model exactly once for each turn, with the model's API key",
    symptom: "The model was not called exactly once for a turn, or was called without its API key",
    severity: "high",
    wrongCases: ["model-called-twice"],
    check(record) {
      const { end } = history(record, "saved");
      const calls = record.modelCalls();
      const entries = calls.map(({ at }) => at);
      if (calls.length !== turns.length) {
        return broken(`${turns.length} model call${turns.length > 1 ? "s" : ""}`, `${calls.length}`, ...entries, end);
      }
      for (const [index, turn] of turns.entries()) {
        const call = calls[index]?.value;
        if (call?.cue === cueOf(record, turn) && call.authorized) continue;
        const expected = `call ${index + 1} to carry the key and the message "${turn}"`;
        return broken(expected, "a call that does not", entries[index]);
      }
      return HOLDS;
    },
  });
}
