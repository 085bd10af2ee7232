import type { Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { Chat, model } from "../client.ts";
import { callsModel, carries, chatScenario, hasText, noteOf, proposed, required } from "../rules.ts";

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

export const lateSwitch: Scenario = chatScenario({
  id: "STORE-KILL-004",
  title: "A change of model that came during a model call outlasts a kill",
  scope: "Two conversations change their model while the provider holds a call. One call ends before the kill.",
  restarts: true,
  async drive(stage) {
    const switching = async (name: string): Promise<[Chat, string]> => {
      const chat = await Chat.start(stage, { name });
      const cue = await chat.hold(`${name} call`);
      await chat.act(`${name} switch`, "switch_llm", { llm: await model(stage, `${name} other`) });
      return [chat, cue];
    };
    const [[ended, cue], [cut]] = [await switching("ended"), await switching("cut")];
    await stage.release(cue);
    await ended.settle("released", cue);
    await stage.restart();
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
      "So it does if the kill cut the call short",
      ["switch-saved-after-run"],
      (record) => callsModel(record, "cut next", "cut other"),
    ),
  ],
});
