import type { Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { ALWAYS_CONFIRM, Chat, model } from "../client.ts";
import { chatScenario, opensWithOnePrompt, proposed, required } from "../rules.ts";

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
    required(
      "one-at-first",
      "docs",
      "The first request begins with the one system prompt",
      ["prompt-repeated"],
      (record) => opensWithOnePrompt(record, "first"),
    ),
    proposed(
      "one-after-restart",
      "docs",
      "So does the request after the restart",
      ["restart-repeats-prompt"],
      (record) => opensWithOnePrompt(record, "next"),
    ),
  ],
});
