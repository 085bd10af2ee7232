import { all, rule, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { message } from "../client.ts";
import { modelCallsOf, sentToolResult, wellFormedRequests } from "../model-requests.ts";
import { propose, respond, startGuarded } from "./pending.ts";

export const noteMeanwhile: Scenario = chatScenario({
  id: "CONFIRM-NOTE-001",
  title: "A message that arrives while an action waits for consent does not spoil the next model request",
  scope: "One message without `run`, after the model has proposed a command and before the user accepts the command.",
  async drive(stage) {
    const chat = await startGuarded(stage, "chat");
    await propose(chat, "turn", running("true"), inText);
    const note = await chat.script("note", inText);
    await chat.act("note", "events", message(note));
    await respond(chat, "accept", true);
    await chat.settle("note", note);
  },
  rules: [
    rule({
      name: "result-follows-call",
      promise:
        "If a message arrives while a command waits for consent, the next model request still has the tool call directly before its result, as providers demand",
      symptom: "A message sent while a command awaited consent parted the tool call from its result in a model request",
      severity: "high",
      status: "proposed",
      basis: "protocol",
      wrongCases: ["message-splits-call"],
      check: (record) => all(wellFormedRequests(record), () => sentToolResult(modelCallsOf(record, "note"))),
    }),
  ],
});
