/** What the rules of this family read from a record, and how they compare it. */
import {
  broken,
  difference,
  each,
  either,
  equal,
  type Finding,
  HOLDS,
  type ModelRequest,
  type Observed,
  type Seen,
  schema,
  shape,
} from "../../kit/index.ts";
import { endOf, httpStatusIs } from "../checks.ts";
import { cueOf, history } from "../history.ts";
import { Conversation, type Event } from "../schemas.ts";

type Fields = Readonly<Record<string, unknown>>;

/** Has an edit choose the model calls, where a request has the same label. */
export const MODEL_CALL = { kind: "model-call" } as const;
export const AnyObject = schema<Fields>("object", { type: "object" });

/** As `equal`, but a failure names the first place at which two large values differ. */
export function same(what: string, { value, at }: Seen<unknown>, expected: unknown): Finding {
  const differs = difference(expected, value);
  return differs ? broken(`${what}${differs.path} ${differs.expected}`, differs.found, at) : HOLDS;
}

/** A later release may add fields, so only those that `expected` names are compared. */
export function hasFields(what: string, { value, at }: Seen<Fields>, expected: Fields): Finding {
  const named = Object.keys(expected).map((name) => [name, value[name]]);
  return same(what, { value: Object.fromEntries(named), at }, expected);
}

export function replyHas(record: Observed, label: string, expected: Fields): Finding {
  return hasFields(`in "${label}" the reply`, record.body(label, AnyObject), expected);
}

/** `statuses` has the expected status of each request, by its label. */
export function statusesAre(record: Observed, statuses: Readonly<Record<string, number>>): Finding {
  return each(Object.entries(statuses), ([label, status]) => httpStatusIs(record, label, status));
}

export function idOf(record: Observed, name: string): string {
  return record.body(`${name}:create`, Conversation).value.id;
}

/** The workspace of a conversation, as the server spells it. */
export function folderOf(record: Observed, name: string): string {
  return record.body(`${name}:create`, shape("conversation", { workspace: { working_dir: "string" } })).value.workspace
    .working_dir;
}

export function eventsOf(record: Observed, label: string, kind: string): Seen<Event[]> {
  const { events, end } = history(record, label);
  return { value: events.map(({ event }) => event).filter((event) => event.kind === kind), at: end };
}

/** All model calls of the script with this label. Blocks the rule until the scenario is over. */
export function callsOf(record: Observed, label: string): Seen<ModelRequest[]> {
  const end = endOf(record);
  const cue = cueOf(record, label);
  const calls = record.modelCalls().filter(({ value }) => value.cue === cue);
  return { value: calls.map((call) => record.modelRequest(call).value), at: calls.at(-1)?.at ?? end };
}

/** One model call of the script with this label. The first has the index 0. */
export function callOf(record: Observed, label: string, index: number): Seen<ModelRequest | undefined> {
  const { value, at } = callsOf(record, label);
  return { value: value[index], at };
}

/** Which of these texts the model call has, in its system text or its messages. */
export function textsIn({ value, at }: Seen<ModelRequest | undefined>, ...texts: string[]): Seen<string[]> {
  const whole = JSON.stringify([value?.system, value?.messages]);
  return { value: texts.filter((text) => whole.includes(text)), at };
}

/** The model call has one message, which is this text from the user. */
export function beginsAfresh({ value, at }: Seen<ModelRequest | undefined>, text: string): Finding {
  return equal("the messages", { value: value?.messages, at }, [{ role: "user", text }]);
}

const Metrics = shape("metrics", {
  accumulated_cost: "number",
  "accumulated_token_usage?": either("null", { prompt_tokens: "integer", completion_tokens: "integer" }),
});
const Stats = shape("conversation", { stats: { usage_to_metrics: AnyObject } });

interface Usage {
  readonly input: number;
  readonly output: number;
  readonly cost: number;
}

/** The sum over all models of the conversation that was read under this label. */
export function usageOf(record: Observed, label: string): Seen<Usage> {
  const { value, at } = record.body(label, Stats);
  const sum = { input: 0, output: 0, cost: 0 };
  for (const entry of Object.values(value.stats.usage_to_metrics)) {
    const metrics = record.parse(JSON.stringify(entry), Metrics, at).value;
    sum.input += metrics.accumulated_token_usage?.prompt_tokens ?? 0;
    sum.output += metrics.accumulated_token_usage?.completion_tokens ?? 0;
    sum.cost += metrics.accumulated_cost;
  }
  return { value: sum, at };
}

export function tokensAre(record: Observed, label: string, input: number, output: number): Finding {
  const { value, at } = usageOf(record, label);
  return equal("the tokens in and out", { value: [value.input, value.output], at }, [input, output]);
}
