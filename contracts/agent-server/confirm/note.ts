import { all, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { message } from "../client.ts";
import { callsOf, chatScenario, proposed, sentToolResult, wellFormedRequests } from "../rules.ts";
import { guarded, propose, respond } from "./pending.ts";

export const noteMeanwhile: Scenario = chatScenario({
  id: "CONFIRM-NOTE-001",
  title: "A message that comes while an action waits does not spoil the next request",
  scope: "One message without `run`, between a command's proposal and the consent to it.",
  async drive(stage) {
    const chat = await guarded(stage, "chat");
    await propose(chat, "turn", running("true"), inText);
    const note = await chat.script("note", inText);
    await chat.act("note", "events", message(note));
    await respond(chat, "accept", true);
    await chat.settle("note", note);
  },
  rules: [
    proposed(
      "result-follows-call",
      "protocol",
      "In the next request, the tool call is still followed at once by its result, as providers demand",
      ["message-splits-call"],
      (record) => all(wellFormedRequests(record), () => sentToolResult(callsOf(record, "note"))),
    ),
  ],
});
