import type { Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { Chat } from "../client.ts";
import { carries, chatScenario, hasText, noteOf, proposed, required } from "../rules.ts";

export const lateMessage: Scenario = chatScenario({
  id: "STORE-KILL-003",
  title: "A message that came during a model call outlasts a kill",
  scope: "One message while the provider holds a call, a kill, and another turn.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.hold("held");
    await chat.note("late");
    await stage.restart();
    await chat.status("restart");
    await chat.tryTurn("next", inText);
    await chat.history("saved");
  },
  rules: [
    required("stays-in-history", "safety", "The message is in the history", ["restart-loses-late-message"], (record) =>
      hasText(record, "saved", noteOf(record, "late")),
    ),
    proposed(
      "reaches-model",
      "safety",
      "The next request to the model has it",
      ["restart-hides-late-message"],
      (record) => carries(record, "next", noteOf(record, "late")),
    ),
  ],
});
