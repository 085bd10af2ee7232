import { all, each, edit, equal, type HttpRequest, rule, type Scenario } from "../../kit/index.ts";
import { answerTo } from "../answers.ts";
import { completesTurn, httpStatusIs, lacksText } from "../checks.ts";
import { Chat, creation, get, message, workspaceOf } from "../client.ts";
import { cueOf } from "../history.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { text } from "../usage/one-script.ts";
import { newId } from "./ids.ts";
import { sent, shows } from "./shown.ts";

const OVERLAPPING = ["try 1", "try 2", "try 3", "try 4"];
const OTHER_MESSAGE = "another first message";

export const repeatedCreation: Scenario = realScenario({
  id: "CREATE-ID-001",
  title: "A creation that is sent again with its id makes no second conversation",
  scope: "Four equal requests at once, and later one with the same id and other fields.",

  async drive(stage) {
    const id = newId(stage, "chat");
    const cue = `question-${stage.nonce("turn")}`;
    await stage.script("turn", cue, [text(answerTo(cue))]);
    const request = (name: string, first: string): Promise<HttpRequest> => {
      const initial = { ...message(first), run: true };
      return creation(stage, { name, settings: { conversation_id: id, initial_message: initial, tags: { by: name } } });
    };
    const first = await request("first", cue);
    await Promise.all(OVERLAPPING.map((label) => stage.request(label, first)));
    const chat = new Chat(stage, id, workspaceOf(stage, "first"));
    await chat.settle("turn", cue);

    await stage.request("repeat", await request("second", OTHER_MESSAGE));
    await stage.request("read", get(chat.path));
    await chat.history("saved");
  },

  rules: [
    rule({
      name: "one-of-overlapping",
      promise: "Of overlapping creations with one id, one gets 201 and the others 200, and all show that id",
      symptom: "Overlapping creations with one id did not give one 201 and otherwise 200, all with that id",
      severity: "medium",
      basis: "docs",
      judges: [creationField("conversation_id")],
      wrongCases: [edit.status("try *", 201)],
      check(record) {
        const statuses = OVERLAPPING.map((label) => record.status(label));
        const value = statuses.map(({ value: status }) => status).sort();
        const at = Math.max(...statuses.map((status) => status.at));
        return all(equal("the statuses", { value, at }, [200, 200, 200, 201]), () =>
          each(OVERLAPPING, (label) => shows(record, label, { id: sent(record, label, "conversation_id") })),
        );
      },
    }),
    rule({
      name: "first-message-once",
      promise: "Overlapping creations with one id store and run their initial message once",
      symptom: "Overlapping creations with one id did not store and run their initial message exactly once",
      severity: "high",
      wrongCases: [edit.repeat("turn", { kind: "model-call" })],
      check: (record) => all(completesTurn(record, "turn"), modelCallCountIs(record, "turn", 1)),
    }),
    rule({
      name: "repeat-changes-nothing",
      promise: "A creation with the id of a conversation gets 200 and that conversation, and changes nothing in it",
      symptom: "A creation with an existing conversation's id changed that conversation, or did not return it",
      severity: "high",
      basis: "docs",
      judges: [creationField("conversation_id")],
      wrongCases: [edit.status("repeat", 201), edit.field("read", "tags.by", "second")],
      check(record) {
        const asBefore = {
          tags: { by: "first" },
          execution_status: "finished",
          "agent.llm.usage_id": "first",
          "workspace.working_dir": sent(record, "try 1", "workspace.working_dir"),
        };
        return all(
          httpStatusIs(record, "repeat", 200),
          () => each(["repeat", "read"], (label) => shows(record, label, asBefore)),
          () => lacksText(record, "saved", { absent: OTHER_MESSAGE, present: cueOf(record, "turn") }),
        );
      },
    }),
  ],
});
