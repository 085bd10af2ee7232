import { rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { hasText, noteOf } from "../checks.ts";
import { Chat, model, post } from "../client.ts";
import { killAfter } from "../last-writes.ts";
import { callsModel, lastRequestHas } from "../model-requests.ts";

export const lateMessage: Scenario = chatScenario({
  id: "STORE-KILL-003",
  title: "A message that came during a model call outlasts a kill",
  scope: "A message while the provider holds a model call, as the last write before a kill. Then another turn.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.hold("held");
    await killAfter(stage, { late: chat.noteRequest("late") });
    await chat.status("restart");
    await chat.tryTurn("next", inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "stays-in-history",
      promise: "A message that arrived during a model call is in the history after a kill",
      symptom: "A message that arrived during a model call was missing from the history after a kill",
      severity: "high",
      basis: "safety",
      wrongCases: ["restart-loses-late-message", "message-saved-late"],
      check: (record) => hasText(record, "saved", noteOf(record, "late")),
    }),
    rule({
      name: "reaches-model",
      promise: "A message that arrived during a model call is in the next model request after a kill",
      symptom: "After a kill, the model did not get a message that had arrived during a model call",
      severity: "high",
      status: "proposed",
      basis: "safety",
      wrongCases: ["restart-hides-late-message", "message-saved-late"],
      check: (record) => lastRequestHas(record, "next", noteOf(record, "late")),
    }),
  ],
});

export const lateSwitch: Scenario = chatScenario({
  id: "STORE-KILL-004",
  title: "A change of model that came during a model call outlasts a kill",
  scope:
    "Two conversations change their model while the provider holds a model call. In the first, the call ends before the kill. In the second, the change of model is the last write before the kill.",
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
    rule({
      name: "survives-ended-call",
      promise: "A change of model during a model call survives a kill that comes after the call has ended",
      symptom: "A change of model that was made during a model call was lost in a kill after that call had ended",
      severity: "high",
      basis: "safety",
      wrongCases: ["switch-not-saved"],
      check: (record) => callsModel(record, "ended next", "ended other"),
    }),
    rule({
      name: "survives-cut-call",
      promise: "A change of model survives a kill during a model call",
      symptom: "A change of model was lost when the server was killed during a model call",
      severity: "high",
      status: "proposed",
      basis: "safety",
      wrongCases: ["switch-saved-after-run", "switch-saved-late"],
      check: (record) => callsModel(record, "cut next", "cut other"),
    }),
  ],
});
