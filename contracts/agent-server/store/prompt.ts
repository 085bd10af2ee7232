import { rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { ALWAYS_CONFIRM, Chat, model } from "../client.ts";
import { opensWithOnePrompt } from "../model-requests.ts";

export const promptAfterRestart: Scenario = chatScenario({
  id: "STORE-PROMPT-001",
  title: "A conversation that was set up before its first message keeps one system prompt",
  scope: "A change of policy, a change of model and a pause, then a turn, a kill and another turn.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    await chat.act("switch", "switch_llm", { llm: await model(stage, "other") });
    await chat.act("pause", "pause");
    await chat.turn("first", inText);
    await stage.restart();
    await chat.turn("next", inText);
  },
  rules: [
    rule({
      name: "one-at-first",
      promise:
        "If settings were changed before the first message, the first model request begins with its only system prompt",
      symptom: "After early changes of settings, the first model request did not begin with its only system prompt",
      severity: "medium",
      basis: "docs",
      wrongCases: ["prompt-repeated"],
      check: (record) => opensWithOnePrompt(record, "first"),
    }),
    rule({
      name: "one-after-restart",
      promise:
        "If settings were changed before the first message, a model request after a restart begins with its only system prompt",
      symptom: "After early changes of settings and a restart, the model got a second or misplaced system prompt",
      severity: "medium",
      status: "proposed",
      basis: "docs",
      wrongCases: ["restart-repeats-prompt"],
      check: (record) => opensWithOnePrompt(record, "next"),
    }),
  ],
});
