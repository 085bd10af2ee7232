import { all, broken, each, HOLDS, proof, rule, type Scenario } from "../../kit/index.ts";
import { answerTo, inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { endOf, lacksText, noteOf } from "../checks.ts";
import { Chat, model, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { callsModel, lastRequestHas, modelCallsOf, opensWithOnePrompt, wellFormedRequests } from "../model-requests.ts";
import { onConversation } from "../surface.ts";

export const requestHistory: Scenario = chatScenario({
  id: "PROVIDER-HISTORY-001",
  title: "Each model request has the conversation's history, and goes to the chosen model",
  scope:
    "Three turns, with a command, a message without `run`, a side question (`ask_agent`) and a change of model along the way.",
  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    await chat.turn("first", running("echo output-$((6 * 7))"), inText);
    await chat.note("note");
    await stage.request("side", post(`${chat.path}/ask_agent`, { question: await chat.script("side", inText) }));
    await chat.turn("second", inText);
    await chat.act("switch", "switch_llm", { llm: await model(stage, "other") });
    await chat.turn("third", inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "carries-history",
      promise: "A model request has every earlier message, tool result and answer, in order",
      symptom: "A model request lacked an earlier message, tool result or answer, or had them out of order",
      severity: "high",
      basis: "docs",
      wrongCases: ["history-omits-answers"],
      check(record) {
        const first = cueOf(record, "first");
        const second = cueOf(record, "second");
        const past = [first, "output-42", answerTo(first), noteOf(record, "note")];
        return all(
          lastRequestHas(record, "side", ...past),
          lastRequestHas(record, "third", ...past, second, answerTo(second)),
          wellFormedRequests(record),
        );
      },
    }),
    rule({
      name: "system-prompt-and-key",
      promise: "Each model request has the model's API key, and begins with its only system prompt",
      symptom: "A model request lacked the model's API key, or did not begin with its only system prompt",
      severity: "high",
      basis: "docs",
      wrongCases: ["prompt-repeated"],
      check(record) {
        endOf(record);
        return all(
          each(record.modelCalls(), ({ value, at }) =>
            value.authorized ? HOLDS : broken("the model's key", "another key", at),
          ),
          each(["first", "second", "third"], (turn) => opensWithOnePrompt(record, turn)),
        );
      },
    }),
    rule({
      name: "side-question-leaves-no-trace",
      promise: "A side question (`ask_agent`) enters neither the history nor a later model request",
      symptom: "A side question (`ask_agent`) entered the history or a later model request",
      severity: "medium",
      basis: "docs",
      wrongCases: ["side-question-stored"],
      check: (record) =>
        all(
          lacksText(record, "saved", { absent: cueOf(record, "side"), present: cueOf(record, "second") }),
          each(modelCallsOf(record, "second"), ({ value, at }) =>
            JSON.stringify(value).includes(cueOf(record, "side"))
              ? broken("no side question in a later request", "the side question", at)
              : HOLDS,
          ),
          proof("a side question that reached the model", modelCallsOf(record, "side").length > 0),
        ),
    }),
    rule({
      name: "switch-takes-effect",
      promise: "After a change of model, model requests name the new model",
      symptom: "After a change of model, a model request did not name the new model",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/switch_llm")],
      wrongCases: ["switch-ignored"],
      check: (record) => callsModel(record, "third", "other"),
    }),
  ],
});
