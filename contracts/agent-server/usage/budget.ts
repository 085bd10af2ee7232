import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { calling, inText } from "../answers.ts";
import { chatStatusIs } from "../checks.ts";
import { Chat } from "../client.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { costing, countsIn, reporting, sum, tokens, WithStats } from "./counts.ts";
import { thoughts } from "./one-script.ts";

/** At the prices below, each step of the sub-agent costs 1, so its second step passes the budget. */
const STEP = tokens(1024, 0);
const PRICES = { input_cost_per_token: 1 / 1024, output_cost_per_token: 1 / 1024 };
const BUDGET = 1.5;
const OF_PARENT = tokens(2, 2);

export const budget: Scenario = realScenario({
  id: "USAGE-BUDGET-001",
  title: "A sub-agent stops at its budget, and its tokens are counted",
  scope: "One sub-agent with `max_budget_per_run`, which is the only budget that a client can set.",

  async drive(stage) {
    const name = `thrifty-${stage.nonce("sub-agent")}`;
    // Only the sub-agent's requests have its instructions.
    const instructions = `instructions-${stage.nonce("task")}`;
    const definition = {
      name,
      description: "Thinks.",
      system_prompt: instructions,
      tools: [],
      max_budget_per_run: BUDGET,
    };
    const settings = { agent_definitions: [definition] };
    const chat = await Chat.start(stage, { tools: ["task_tool_set"], llm: PRICES, settings });
    const steps = ["one", "two", "three"].map((thought) => costing(STEP, thoughts(thought)));
    await stage.script("task", instructions, steps);
    await chat.turn("turn", calling("task", { prompt: "Think it over.", subagent_type: name }), inText);
  },

  rules: [
    rule({
      name: "stops-at-budget",
      promise: "A sub-agent calls the model no more once its cost has reached its budget, and its parent goes on",
      basis: "docs",
      wrongCases: [edit.repeat("task", { index: 0 })],
      check: (record) => all(modelCallCountIs(record, "task", 2), chatStatusIs(record, "turn", "finished")),
    }),
    rule({
      name: "counts-sub-agent",
      promise: "A conversation's stats have the tokens of its sub-agent once, beside its own",
      wrongCases: [reporting("turn:status", "chat", sum(OF_PARENT, STEP, STEP))],
      check(record) {
        const { value, at } = record.body("turn:status", WithStats);
        const total = sum(...Object.values(countsIn(record, value.stats, at)));
        return equal("the tokens of all usage ids", { value: total, at }, sum(OF_PARENT, STEP, STEP));
      },
    }),
  ],
});
