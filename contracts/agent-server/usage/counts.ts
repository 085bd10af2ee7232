/** Token counts, as a script gives them and as the server reports them. */
import {
  type Edit,
  edit,
  equal,
  type Finding,
  type ModelReply,
  type Observed,
  shape,
  type TypeOf,
} from "../../kit/index.ts";

export interface Tokens {
  readonly input: number;
  readonly output: number;
}

export function tokens(input: number, output: number): Tokens {
  return { input, output };
}

export function sum(...parts: readonly Tokens[]): Tokens {
  return parts.reduce((a, b) => tokens(a.input + b.input, a.output + b.output), tokens(0, 0));
}

/** The reply, with these token counts. An error and a raw body can have none. */
export function costing(usage: Tokens, reply: ModelReply): ModelReply {
  return reply.kind === "error" || reply.kind === "raw" ? reply : { ...reply, usage };
}

export const TokenUsage = shape("token usage", { prompt_tokens: "integer", completion_tokens: "integer" });
const Metrics = shape("metrics", { accumulated_token_usage: TokenUsage });
export const Stats = shape("stats", { usage_to_metrics: {} });
const WithStats = shape("conversation with stats", { stats: Stats });

export function tokensOf(usage: TypeOf<typeof TokenUsage>): Tokens {
  return tokens(usage.prompt_tokens, usage.completion_tokens);
}

/** The counts by usage id. An id with no tokens is left out, since a server may list a model before it calls it. */
export function countsIn(record: Observed, stats: TypeOf<typeof Stats>, at: number): Record<string, Tokens> {
  const counts = Object.entries(stats.usage_to_metrics).map(([id, metrics]): [string, Tokens] => [
    id,
    tokensOf(record.parse(JSON.stringify(metrics), Metrics, at).value.accumulated_token_usage),
  ]);
  return Object.fromEntries(counts.filter(([, { input, output }]) => input + output > 0));
}

/** The conversation in the reply with this label has these counts, and no others. */
export function countsAre(record: Observed, label: string, expected: Readonly<Record<string, Tokens>>): Finding {
  const { value, at } = record.body(label, WithStats);
  return equal(`in "${label}" the tokens`, { value: countsIn(record, value.stats, at), at }, expected);
}

/** As `countsAre`, for one usage id. */
export function countIs(record: Observed, label: string, id: string, expected: Tokens): Finding {
  const { value, at } = record.body(label, WithStats);
  const found = countsIn(record, value.stats, at)[id] ?? tokens(0, 0);
  return equal(`in "${label}" the tokens of "${id}"`, { value: found, at }, expected);
}

/** As `countsAre`, for the sum of all usage ids. */
export function totalIs(record: Observed, label: string, expected: Tokens): Finding {
  const { value, at } = record.body(label, WithStats);
  const total = sum(...Object.values(countsIn(record, value.stats, at)));
  return equal(`in "${label}" the tokens of all usage ids`, { value: total, at }, expected);
}

/** Has the reply with this label report these counts for one usage id. */
export function reporting(label: string, id: string, { input, output }: Tokens): Edit {
  const metrics = { accumulated_token_usage: { prompt_tokens: input, completion_tokens: output } };
  return edit.field(label, `stats.usage_to_metrics.${id}`, metrics);
}

/** The usage id under which the server counts side questions. */
export const SIDE_QUESTIONS = "ask-agent-llm";
