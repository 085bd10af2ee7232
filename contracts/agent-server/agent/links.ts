import { all, edit, equal, proof, rule, type Scenario, shape } from "../../kit/index.ts";
import { type Answer, calling, inText } from "../answers.ts";
import { chatStatusIs } from "../checks.ts";
import { Chat, creation, get, NO_SUCH_ID } from "../client.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { SHARED } from "./child-steps.ts";
import {
  AnyObject,
  beginsAfresh,
  callsOf,
  eventsOf,
  folderOf,
  hasFields,
  idOf,
  MODEL_CALL,
  replyHas,
  statusesAre,
} from "./reading.ts";
import { taskFor } from "./task-steps.ts";

const Parent = shape("parent", { sub_conversation_ids: ["string"] });
const TITLE = "TITLE-OF-CHILD";

export const links: Scenario = realScenario({
  id: "AGENT-LINK-001",
  title: "A conversation can be created as the child of another in the same workspace",
  scope: "Three generations, and three links that must be refused. No conversation runs.",

  async drive(stage) {
    const top = await Chat.start(stage, { name: "top" });
    // Another spelling of the same folder.
    const workspace = { working_dir: `${top.workspace}/../${top.workspace.split("/").at(-1)}` };
    const middle = await Chat.start(stage, { name: "middle", settings: { workspace, parent_conversation_id: top.id } });
    await Chat.start(stage, { name: "bottom", settings: { workspace, parent_conversation_id: middle.id } });
    const ownId = `00000000-0000-4000-8000-${stage.nonce("id").slice(0, 12)}`;
    const refused = {
      "unknown parent": { workspace, parent_conversation_id: NO_SUCH_ID },
      "own parent": { workspace, parent_conversation_id: ownId },
      "other workspace": { parent_conversation_id: top.id },
    };
    for (const [name, link] of Object.entries(refused)) {
      await stage.request(name, await creation(stage, { name, settings: { conversation_id: ownId, ...link } }));
    }
    await stage.request("refused id", get(`/api/conversations/${ownId}`));
    await stage.request("top", get(top.path));
    await stage.request("middle", get(middle.path));
  },

  rules: [
    rule({
      name: "both-ways",
      promise: "A conversation that is created with a parent names that parent, and only that parent lists it",
      symptom: "A conversation did not name its parent, or was not listed by that parent alone",
      severity: "medium",
      basis: "docs",
      judges: [creationField("parent_conversation_id")],
      wrongCases: [edit.field("top", "sub_conversation_ids", []), edit.field("middle", "parent_conversation_id", null)],
      check(record) {
        const middle = idOf(record, "middle");
        return all(
          replyHas(record, "top", { parent_conversation_id: null, sub_conversation_ids: [middle] }),
          replyHas(record, "middle", {
            parent_conversation_id: idOf(record, "top"),
            sub_conversation_ids: [idOf(record, "bottom")],
          }),
          replyHas(record, "bottom:create", { parent_conversation_id: middle, sub_conversation_ids: [] }),
        );
      },
    }),
    rule({
      name: "bad-parent",
      promise: "A creation whose parent is unknown, itself, or in another workspace gets 422 and makes no conversation",
      symptom: "A creation with an impossible parent did not get 422, or left a conversation behind",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("other workspace", 201), edit.status("refused id", 200)],
      check: (record) =>
        all(
          statusesAre(record, { "unknown parent": 422, "own parent": 422, "other workspace": 422, "refused id": 404 }),
          () => proof("a creation with a parent that is served", record.status("middle:create").value === 201),
        ),
    }),
  ],
});

const launching: Answer = (answer) => {
  const task = taskFor(answer.replace("answer", "question"));
  return calling("start_child_conversation", { task, title: TITLE, ...SHARED })(answer);
};
/** Parent and child call the model at the same time, and only the parent's history has the title. */
const parentAnswer: Answer = (text) => ({ kind: "text", text, when: { contains: TITLE } });

export const childTool: Scenario = realScenario({
  id: "AGENT-LINK-002",
  title: "An agent launches a child conversation with its tool",
  scope: "One call of start_child_conversation, which the server sends to itself.",
  runs: 2,

  async drive(stage) {
    const parent = await Chat.start(stage, { tools: ["start_child_conversation"] });
    const cue = await parent.ask("turn", launching, parentAnswer, inText);
    await parent.settle("turn", cue);
    await parent.history("saved");
    const { value } = await stage.json("parent", get(parent.path), 200, Parent);
    for (const id of value.sub_conversation_ids)
      await new Chat(stage, id, parent.workspace).status("child", "finished");
  },

  rules: [
    rule({
      name: "reports-child",
      promise: "The tool start_child_conversation makes one child, and reports its id, title and folder to the parent",
      symptom: "The tool start_child_conversation did not make exactly one child, or reported that child wrongly",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("saved", `"title":"${TITLE}"`, '"title":null')],
      check(record) {
        const { value: results, at } = eventsOf(record, "saved", "ObservationEvent");
        const listed = record.body("parent", Parent);
        const ids = listed.value.sub_conversation_ids;
        return all(equal("as the number of children", { ...listed, value: ids.length }, 1), () =>
          hasFields("the result", record.parse(JSON.stringify(results[0]?.observation), AnyObject, at), {
            is_error: false,
            conversation_id: ids[0],
            parent_conversation_id: idOf(record, "chat"),
            title: TITLE,
            workspace: folderOf(record, "chat"),
            ...SHARED,
          }),
        );
      },
    }),
    rule({
      name: "child-does-task",
      promise:
        "A child that an agent launches gets the agent's task as its only message, and both conversations finish",
      symptom: "A child that an agent launched did not get just its task, or the child or its parent did not finish",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("turn", "Do this: ", "", MODEL_CALL)],
      check(record) {
        const { value: calls, at } = callsOf(record, "turn");
        const first = calls.slice(1).find(({ messages }) => messages.every(({ role }) => role === "user"));
        return all(
          beginsAfresh({ value: first, at }, taskFor(cueOf(record, "turn"))),
          chatStatusIs(record, "turn", "finished"),
          () => chatStatusIs(record, "child", "finished"),
        );
      },
    }),
  ],
});
