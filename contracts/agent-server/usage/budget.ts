import { all, edit, rule, type Scenario } from "../../kit/index.ts";
import { chatStatusIs } from "../checks.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { usageEqualsWitness } from "./common.ts";
import { costing, reporting, sum, tokens, totalIs } from "./counts.ts";
import { thoughts } from "./one-script.ts";
import { OF_PARENT, startParent } from "./sub-agent.ts";

/** At the prices below, each step of the sub-agent costs 1, so its second step passes the budget. */
const STEP = tokens(1024, 0);
const PRICES = { input_cost_per_token: 1 / 1024, output_cost_per_token: 1 / 1024 };
const BUDGET = 1.5;

export const budget: Scenario = realScenario({
  id: "USAGE-BUDGET-001",
  title: "A sub-agent stops at its budget, and its tokens are counted",
  scope: "One sub-agent with `max_budget_per_run`, which is the only budget that a client can set.",

  async drive(stage) {
    const replies = ["one", "two", "three"].map((thought) => costing(STEP, thoughts(thought)));
    const delegate = await startParent(stage, {
      name: "chat",
      replies,
      llm: PRICES,
      definition: { max_budget_per_run: BUDGET },
    });
    await delegate("turn");
  },

  rules: [
    // The common rule's own wrong case counts too much, which any scenario can show. This one counts too little.
    {
      ...usageEqualsWitness(),
      common: undefined,
      wrongCases: [edit.field("turn:status", "stats.usage_to_metrics", {})],
    },
    rule({
      name: "stops-at-budget",
      promise: "A sub-agent calls the model no more once its cost has reached its budget, and its parent goes on",
      symptom: "A sub-agent called the model after its budget was spent, or its parent did not go on",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.repeat("task", { index: 0 })],
      check: (record) => all(modelCallCountIs(record, "task", 2), chatStatusIs(record, "turn", "finished")),
    }),
    rule({
      name: "counts-sub-agent",
      promise: "A conversation's stats have the tokens of its sub-agent once, beside its own",
      symptom: "A conversation's stats did not have its sub-agent's tokens once, beside its own",
      severity: "medium",
      wrongCases: [reporting("turn:status", "chat", sum(OF_PARENT, STEP, STEP))],
      check: (record) => totalIs(record, "turn:status", sum(OF_PARENT, STEP, STEP)),
    }),
  ],
});
