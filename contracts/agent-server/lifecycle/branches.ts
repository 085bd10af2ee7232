import { all, each, edit, equal, type Finding, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { answerTo, byFinishing, inText } from "../answers.ts";
import { hasText, httpStatusIs, lacksText } from "../checks.ts";
import { Chat, get, isMessageWith, model, NO_SUCH_ID, post } from "../client.ts";
import { newId } from "../create/ids.ts";
import { cueOf, history, startsWithEvents } from "../history.ts";
import { opensWithOnePrompt } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { SideAnswer } from "../schemas.ts";
import { answerOf, branchIs } from "./branch-checks.ts";
import { Details, shows } from "./details.ts";

const FORK_LABELS = { title: "A side road", tags: { road: "side" } };

function finalResponseIs(record: Observed, label: string, turn?: string): Finding {
  const { value, at } = record.body(label, SideAnswer);
  const expected = turn ? answerTo(cueOf(record, turn)) : "";
  return equal(`as "${label}"`, { value: value.response, at }, expected);
}

export const branches: Scenario = realScenario({
  id: "FORK-BRANCH-001",
  title: "A conversation goes on from the event that a client navigates to, and keeps its other branches",
  scope:
    "After two turns: back to the first answer, on to the second, to an unknown event, and to the empty tree, each with a turn. A fork from the branch that was left, and a fork of the whole tree.",
  async drive(stage) {
    const chat = await Chat.start(stage, { settings: { tags: { road: "main" } } });
    const navigate = async (label: string, id: string | null | undefined): Promise<void> => {
      await stage.request(label, post(`${chat.path}/navigate`, { event_id: id }));
      await stage.request(`read ${label}`, get(chat.path));
      await stage.request(`response ${label}`, get(`${chat.path}/agent_final_response`));
    };
    await chat.turn("first", inText);
    await chat.turn("second", inText);
    const [first, second] = (await chat.history("before")).filter((event) => isMessageWith(event, "answer-"));
    await navigate("back", first?.id);
    await navigate("to nowhere", NO_SUCH_ID);
    await chat.turn("sibling", byFinishing);
    await stage.request("response of sibling", get(`${chat.path}/agent_final_response`));

    const side = await chat.fork("side", { id: newId(stage, "side"), from_event_id: second?.id, ...FORK_LABELS });
    await stage.request("read side", get(side.path));
    await side.history("side history");
    await stage.request("fork from nowhere", post(`${chat.path}/fork`, { from_event_id: NO_SUCH_ID }));
    await stage.request("fork to taken id", post(`${chat.path}/fork`, { id: side.id }));

    await navigate("forth", second?.id);
    const whole = await chat.fork("whole");
    // FORK-ABILITY-001 judges whether a fork has the model's key.
    await whole.act("switch", "switch_llm", { llm: await model(stage, "whole") });
    await whole.tryTurn("in the fork", inText);
    await chat.tryTurn("third", inText);
    await navigate("to empty", null);
    await chat.tryTurn("afresh", inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "head-moves",
      promise: "After a navigation, the reply and each later read name the chosen event as `leaf_event_id`",
      symptom: "After a navigation, `leaf_event_id` did not name the chosen event",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("back", "leaf_event_id", NO_SUCH_ID), edit.field("read forth", "leaf_event_id", null)],
      check(record) {
        const heads = { back: answerOf(record, "first"), forth: answerOf(record, "second"), "to empty": null };
        return each(Object.entries(heads), ([label, id]) =>
          each([label, `read ${label}`], (reply) => shows(record, reply, { leaf_event_id: id })),
        );
      },
    }),
    rule({
      name: "model-gets-branch",
      promise: "After a navigation, the model gets the turns up to the chosen event, and none of another branch",
      symptom: "After a navigation, the model lacked turns of the chosen branch, or got those of another",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("sibling", "question-{{nonce:first}}", "question-{{nonce:second}}")],
      check: (record) =>
        all(
          branchIs(record, "sibling", ["first"]),
          branchIs(record, "third", ["first", "second"]),
          branchIs(record, "afresh", []),
        ),
    }),
    rule({
      name: "prompt-after-emptying",
      promise: "After a navigation to the empty tree, the model still gets the system prompt",
      symptom: "After a navigation to the empty history, the model got no system prompt",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("afresh", "messages.0.role", "system"),
      check: (record) => all(opensWithOnePrompt(record, "afresh"), branchIs(record, "afresh", [])),
    }),
    rule({
      name: "branches-are-kept",
      promise: "The history keeps every branch unchanged, and a new branch names the chosen event as its parent",
      symptom: "After a navigation, the history lost or changed a branch, or the new branch had the wrong parent",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.remove("saved", "items.1")],
      check(record) {
        const saved = history(record, "saved");
        const parentIs = (turn: string, earlier: string): Finding => {
          const question = saved.events.find(({ event }) => isMessageWith(event, cueOf(record, turn)));
          const parent = { value: question?.event.parent_id, at: question?.at ?? saved.end };
          return equal(`as the parent of "${turn}"`, parent, answerOf(record, earlier));
        };
        return all(
          startsWithEvents(history(record, "before").events, saved),
          parentIs("sibling", "first"),
          parentIs("third", "second"),
        );
      },
    }),
    rule({
      name: "response-follows-branch",
      promise: "A conversation's final response is the last answer on its active branch",
      symptom: "A conversation's final response was not the last answer on its active branch",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("response back", "response", "answer-{{nonce:second}}")],
      check: (record) =>
        all(
          finalResponseIs(record, "response back", "first"),
          finalResponseIs(record, "response of sibling", "sibling"),
          finalResponseIs(record, "response forth", "second"),
          finalResponseIs(record, "response to empty"),
        ),
    }),
    rule({
      name: "bad-target-refused",
      promise:
        "A navigation or a fork from an unknown event gets 404 and moves nothing, and a fork to an id in use gets 409",
      symptom: "A navigation or a fork with a bad event or id got the wrong status, or moved the conversation's head",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("to nowhere", 200), edit.status("fork to taken id", 400)],
      check: (record) =>
        all(
          each(["to nowhere", "fork from nowhere"], (label) => httpStatusIs(record, label, 404)),
          httpStatusIs(record, "fork to taken id", 409),
          shows(record, "read to nowhere", { leaf_event_id: answerOf(record, "first") }),
        ),
    }),
    rule({
      name: "fork-takes-branch",
      promise: "A fork from an event has only that event's branch, and a whole fork goes on from its source's head",
      symptom: "A fork had the wrong branch of its source conversation",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.replace("side history", "question-{{nonce:first}}", "question-{{nonce:sibling}}"),
        edit.replace("in the fork", "answer-{{nonce:second}}", "answer-{{nonce:sibling}}"),
      ],
      check: (record) =>
        all(
          hasText(record, "side history", cueOf(record, "first")),
          lacksText(record, "side history", { absent: cueOf(record, "sibling"), present: cueOf(record, "second") }),
          branchIs(record, "in the fork", ["first", "second"]),
        ),
    }),
    rule({
      name: "fork-says-origin",
      promise: "A fork has the id, the title and the tags that were asked for, and names its source and its event",
      symptom: "A fork lacked the requested id, title or tags, or did not name its source and its event",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("read side", "forked_from_event_id", null), edit.field("whole", "tags.road", "main")],
      check(record) {
        const { id } = JSON.parse(record.labelled("request", "side")[0]?.body ?? "{}");
        const source = { forked_from_conversation_id: record.body("chat:create", Details).value.id };
        const event = answerOf(record, "second");
        const side = { id, ...FORK_LABELS, ...source, forked_from_event_id: event, leaf_event_id: event };
        return all(
          each(["side", "read side"], (label) => shows(record, label, side)),
          shows(record, "whole", { title: null, tags: {}, ...source, forked_from_event_id: null }),
        );
      },
    }),
  ],
});
