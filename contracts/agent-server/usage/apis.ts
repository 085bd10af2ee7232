import {
  each,
  edit,
  equal,
  type Observed,
  rule,
  type Scenario,
  type Seen,
  shape,
  type TypeOf,
} from "../../kit/index.ts";
import { Chat, get } from "../client.ts";
import { realScenario } from "../real-scenario.ts";
import { Page } from "../schemas.ts";
import { costing, countsAre, countsIn, reporting, Stats, sum, TokenUsage, tokens, tokensOf } from "./counts.ts";
import { say, scriptedModel, text, thoughts } from "./one-script.ts";

const FIRST = tokens(1200, 34);
const SECOND = tokens(1500, 7);
const BOTH = sum(FIRST, SECOND);

/** Powers of two, so that no sum is rounded. */
const PRICES = { input_cost_per_token: 1 / 1024, output_cost_per_token: 1 / 64 };
const COST = BOTH.input * PRICES.input_cost_per_token + BOTH.output * PRICES.output_cost_per_token;

const APIS: Readonly<Record<string, (model: string) => object>> = {
  chat: () => ({}),
  responses: () => ({ api_mode: "responses" }),
  messages: (model) => ({ model: `anthropic/${model}`, base_url: "{{provider-url}}" }),
};
const WAYS = Object.entries(APIS).flatMap(([api, route]) => [
  { name: api, route, stream: false },
  { name: `streamed ${api}`, route, stream: true },
]);

const Itemized = shape("conversation with itemized usage", {
  stats: { usage_to_metrics: { agent: { accumulated_cost: "number", token_usages: [TokenUsage] } } },
});

function metricsOf(
  record: Observed,
  name: string,
): Seen<TypeOf<typeof Itemized>["stats"]["usage_to_metrics"]["agent"]> {
  const { value, at } = record.body(`${name} turn:status`, Itemized);
  return { value: value.stats.usage_to_metrics.agent, at };
}

function updatesIn({ items }: Page): unknown[] {
  return items.filter(({ key }) => key === "stats").map(({ value }) => value);
}

export const usageByApi: Scenario = realScenario({
  id: "USAGE-API-001",
  title: "Tokens and cost are counted on each model API, streamed or not",
  scope: "One turn of two model calls in each of six ways, with prices in the model's settings. No cached tokens.",

  async drive(stage) {
    for (const { name, route, stream } of WAYS) {
      const model = await scriptedModel(stage, name, [costing(FIRST, thoughts("hm")), costing(SECOND, text("done"))]);
      const llm = { ...model.llm, ...route(model.cue), ...PRICES, stream, usage_id: "agent" };
      const chat = await Chat.start(stage, { name, llm });
      await say(stage, chat, `${name} turn`, model, 2);
      // An update is stored a moment after its call.
      const hasBoth = (page: Page): boolean => updatesIn(page).length >= 2;
      await stage.poll(`${name} events`, get(`${chat.path}/events/search`), Page, undefined, hasBoth);
    }
  },

  rules: [
    rule({
      name: "counts-tokens",
      promise:
        "A conversation's token counts are the sums of what the model reported, on each model API, streamed or not",
      symptom: "A conversation's token counts were not the sums of what the model had reported",
      severity: "medium",
      basis: "docs",
      wrongCases: [reporting("streamed chat turn:status", "agent", SECOND)],
      check: (record) => each(WAYS, ({ name }) => countsAre(record, `${name} turn:status`, { agent: BOTH })),
    }),
    rule({
      name: "lists-each-call",
      promise: "A conversation's stats list the tokens of each model call once, in order",
      symptom: "A conversation's stats did not list the tokens of each model call once and in order",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("messages turn:status", "stats.usage_to_metrics.agent.token_usages.0")],
      check: (record) =>
        each(WAYS, ({ name }) => {
          const { value, at } = metricsOf(record, name);
          return equal(`for "${name}" the calls`, { value: value.token_usages.map(tokensOf), at }, [FIRST, SECOND]);
        }),
    }),
    rule({
      name: "counts-cost",
      promise: "A conversation's cost is its tokens times the prices in the model's settings",
      symptom: "A conversation's cost was not its tokens times the model's prices",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("responses turn:status", "stats.usage_to_metrics.agent.accumulated_cost", 0)],
      check: (record) =>
        each(WAYS, ({ name }) => {
          const { value, at } = metricsOf(record, name);
          return equal(`for "${name}" the cost`, { value: value.accumulated_cost, at }, COST);
        }),
    }),
    rule({
      name: "tells-clients",
      promise: "After each model call, the history gets an update with the conversation's token counts so far",
      symptom: "After a model call, the history got no update with the right token counts",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("chat events", `"prompt_tokens":${BOTH.input}`, `"prompt_tokens":${SECOND.input}`)],
      check: (record) =>
        each(WAYS, ({ name }) => {
          const { value: page, at } = record.body(`${name} events`, Page);
          const stats = updatesIn(page).map((update) => record.parse(JSON.stringify(update), Stats, at).value);
          const value = stats.map((update) => countsIn(record, update, at).agent);
          // Each update is stored by a thread of its own, so either can come first.
          return equal(`for "${name}" the updates`, { value, at }, [FIRST, BOTH], [BOTH, FIRST]);
        }),
    }),
  ],
});
