/** What an explored conversation must have counted. */
import { equal, type Observed } from "../../kit/index.ts";
import { usageOf } from "../agent/reading.ts";
import { blameCount } from "./blame.ts";
import type { Report, State } from "./state.ts";

/** The conversation was read under this label, while it had no model call under way. */
export function checkCount(record: Observed, label: string, state: State, report: Report): void {
  const { value, at } = usageOf(record, label);
  const { answers = 0 } = state;
  const counted = { value: [value.input, value.output], at };
  report(blameCount(state, value.input), equal("the tokens in and out", counted, [answers, answers]));
}
