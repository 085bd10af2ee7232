import { all, broken, each, HOLDS, proof, type Scenario } from "../../kit/index.ts";
import { answerTo, inText, running } from "../answers.ts";
import { Chat, model, post } from "../client.ts";
import { cueOf } from "../history.ts";
import {
  callsModel,
  callsOf,
  carries,
  chatScenario,
  endOf,
  lacksText,
  noteOf,
  opensWithOnePrompt,
  required,
  wellFormedRequests,
} from "../rules.ts";

export const requests: Scenario = chatScenario({
  id: "PROVIDER-HISTORY-001",
  title: "Each request carries the history, to the chosen model",
  scope: "Three turns with a command, a note, a side question and a change of model among them.",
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
    required(
      "carries-history",
      "docs",
      "A request has every earlier message, tool result and answer, in order",
      ["history-omits-answers"],
      (record) => {
        const [first, second] = [cueOf(record, "first"), cueOf(record, "second")];
        const past = [first, "output-42", answerTo(first), noteOf(record, "note")];
        return all(
          carries(record, "side", ...past),
          carries(record, "third", ...past, second, answerTo(second)),
          wellFormedRequests(record),
        );
      },
    ),
    required(
      "system-prompt-and-key",
      "docs",
      "Each request has the model's key, and begins with the one system prompt",
      ["prompt-repeated"],
      (record) => {
        endOf(record);
        return all(
          each(record.modelCalls(), ({ value, at }) =>
            value.authorized ? HOLDS : broken("the model's key", "another", at),
          ),
          each(["first", "second", "third"], (turn) => opensWithOnePrompt(record, turn)),
        );
      },
    ),
    required(
      "side-question-leaves-no-trace",
      "docs",
      "A side question enters neither the history nor a later request",
      ["side-question-stored"],
      (record) =>
        all(
          lacksText(record, "saved", { absent: cueOf(record, "side"), present: cueOf(record, "second") }),
          each(callsOf(record, "second"), ({ value, at }) =>
            JSON.stringify(value).includes(cueOf(record, "side"))
              ? broken("no side question in a later request", "it", at)
              : HOLDS,
          ),
          proof("a side question that reached the model", callsOf(record, "side").length > 0),
        ),
    ),
    required(
      "switch-takes-effect",
      "docs",
      "After a switch, requests name the new model",
      ["switch-ignored"],
      (record) => callsModel(record, "third", "other"),
    ),
  ],
});
