import type { Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { Chat, model, post } from "../client.ts";
import { killAfter } from "../last-writes.ts";
import { callsModel, carries, chatScenario, hasText, noteOf, proposed, required } from "../rules.ts";

export const lateMessage: Scenario = chatScenario({
  id: "STORE-KILL-003",
  title: "A message that came during a model call outlasts a kill",
  scope: "One message while the provider holds a call, the kill at once, and another turn.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.hold("held");
    await killAfter(stage, { late: chat.noting("late") });
    await chat.status("restart");
    await chat.tryTurn("next", inText);
    await chat.history("saved");
  },
  rules: [
    required(
      "stays-in-history",
      "safety",
      "The message is in the history",
      ["restart-loses-late-message", "message-saved-late"],
      (record) => hasText(record, "saved", noteOf(record, "late")),
    ),
    proposed(
      "reaches-model",
      "safety",
      "The next request to the model has it",
      ["restart-hides-late-message", "message-saved-late"],
      (record) => carries(record, "next", noteOf(record, "late")),
    ),
  ],
});

export const lateSwitch: Scenario = chatScenario({
  id: "STORE-KILL-004",
  title: "A change of model that came during a model call outlasts a kill",
  scope:
    "Two conversations change their model while the provider holds a call. One call ends before the kill. The other change is the last write before it.",
  restarts: true,
  async drive(stage) {
    const ended = await Chat.start(stage, { name: "ended" });
    const cue = await ended.hold("ended call");
    await ended.act("ended switch", "switch_llm", { llm: await model(stage, "ended other") });
    await stage.release(cue);
    await ended.settle("released", cue);
    const cut = await Chat.start(stage, { name: "cut" });
    await cut.hold("cut call");
    await killAfter(stage, { "cut switch": post(`${cut.path}/switch_llm`, { llm: await model(stage, "cut other") }) });
    await cut.status("restart");
    await ended.tryTurn("ended next", inText);
    await cut.tryTurn("cut next", inText);
  },
  rules: [
    required(
      "survives-ended-call",
      "safety",
      "If the call ended, the next request names the new model",
      ["switch-not-saved"],
      (record) => callsModel(record, "ended next", "ended other"),
    ),
    proposed(
      "survives-cut-call",
      "safety",
      "A change of model survives a kill during a model call",
      ["switch-saved-after-run", "switch-saved-late"],
      (record) => callsModel(record, "cut next", "cut other"),
    ),
  ],
});
