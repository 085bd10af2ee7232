import { all, each, edit, equal, type Finding, HOLDS, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { chatStatusIs } from "../checks.ts";
import { Chat, model } from "../client.ts";
import { requestTo } from "../condense/transcript.ts";
import { flawInRequest, modelCallsOf, sentToolResult } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { type Call, resultEventOf, resultOf, useTools } from "./calls.ts";

const TASKS = [
  { title: 'Read "東京"', notes: "two\nlines", status: "done" },
  { title: "Write", notes: "", status: "todo" },
];

const view = (name: string): Call => ({ name, tool: "task_tracker", args: { command: "view" } });
const plan = (name: string, tasks: object[]): Call => ({
  name,
  tool: "task_tracker",
  args: { command: "plan", task_list: tasks },
});

const GOOD = [view("empty"), plan("first plan", [{ title: "Old" }]), plan("second plan", TASKS), view("planned")];
const BAD = [
  { name: "unknown tool", tool: "no_such_tool", args: {} },
  plan("bad arguments", [{ title: "Lost", status: "no such status" }]),
];
const MIXED = [view("before"), ...BAD, view("after")];

function listIs(record: Observed, turn: string, name: string, tasks: readonly object[]): Finding {
  const { value, at } = resultOf(record, turn, name);
  return equal(`at "${name}" the tasks`, { value: value.task_list, at }, tasks);
}

/** The model's next request has these calls last, in this order, and the text of each call's result. */
function sentBack(record: Observed, turn: string, calls: readonly Call[]): Finding {
  const { value: request, at } = requestTo(record, turn, 1);
  const made = request.messages
    .flatMap((each) => (each.role === "assistant" ? each.toolCalls : []))
    .slice(-calls.length);
  const textFor = (id: string): string | undefined =>
    request.messages.find((result) => result.role === "tool" && result.toolCallId === id)?.text;
  const value = made.map(({ id, name }) => [name, textFor(id)]);
  const expected = calls.map(({ name, tool }) => {
    const { error } = resultEventOf(record, turn, name).value;
    return [tool, error ?? resultOf(record, turn, name).value.text];
  });
  return equal("the calls and their results", { value, at }, expected);
}

function isWellFormed(record: Observed, turn: string): Finding {
  const requests = modelCallsOf(record, turn);
  return all(
    each(requests, (request) => flawInRequest(request)?.failure ?? HOLDS),
    sentToolResult(requests),
  );
}

const LAST_REQUEST = { kind: "model-call", index: -1 } as const;
const WELL_FORMED = [
  { role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "think", arguments: "{}" } }] },
  { role: "tool", tool_call_id: "a", content: "Done." },
];

export const severalCalls: Scenario = realScenario({
  id: "TOOL-CALLS-001",
  title: "Several calls in one answer run in order, and a bad one harms no other",
  scope: "Calls of `task_tracker`, among them one with bad arguments and one of an unknown tool. A fork and a restart.",
  restarts: true,

  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["task_tracker"], settings: { stuck_detection: false } });
    await useTools(chat, "good", GOOD);
    const fork = await chat.fork("fork");
    await useTools(chat, "mixed", MIXED);
    // A fork has no key for the model.
    await fork.act("switch", "switch_llm", { llm: await model(stage, "fork") });
    await useTools(fork, "in the fork", [view("forked")]);
    await stage.restart();
    await useTools(chat, "late", [view("restarted")]);
  },

  rules: [
    rule({
      name: "in-order",
      promise: "The calls of one answer run in their order, so `task_tracker` shows the list that the last plan gave",
      symptom: "The tool calls of one answer did not run in order, so `task_tracker` showed the wrong list",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("good history", '"title":"Write"', '"title":"Old"')],
      check: (record) =>
        all(
          listIs(record, "good", "empty", []),
          listIs(record, "good", "first plan", [{ title: "Old", notes: "", status: "todo" }]),
          listIs(record, "good", "planned", TASKS),
        ),
    }),
    rule({
      name: "model-gets-each-result",
      promise: "After an answer with several calls, the model gets each call and that call's own result or error",
      symptom: "After an answer with several tool calls, the model did not get each call with its own result",
      severity: "high",
      wrongCases: ["good", "mixed"].map((turn) => edit.remove(turn, "messages.-1", LAST_REQUEST)),
      check: (record) =>
        all(
          sentBack(record, "good", GOOD),
          () => isWellFormed(record, "good"),
          () => sentBack(record, "mixed", MIXED),
        ),
    }),
    rule({
      name: "bad-call-harms-nothing",
      promise:
        "A call of an unknown tool, or with bad arguments, gets an error, and the other calls of its answer still run",
      symptom: "A bad tool call got no error, or kept the other calls of the same answer from running",
      severity: "medium",
      wrongCases: [edit.replace("mixed history", '"kind":"AgentErrorEvent"', '"kind":"PauseEvent"')],
      check: (record) =>
        all(
          each(BAD, ({ name }) => {
            const { value, at } = resultEventOf(record, "mixed", name);
            return equal(`for "${name}" the event`, { value: value.kind, at }, "AgentErrorEvent");
          }),
          listIs(record, "mixed", "after", TASKS),
          chatStatusIs(record, "mixed", "finished"),
        ),
    }),
    rule({
      name: "bad-call-well-formed",
      promise:
        "After an answer with both good and bad calls, each call in the model's next request is followed by its result",
      symptom: "After good and bad tool calls in one answer, a model request had a call not followed by its result",
      severity: "high",
      status: "proposed",
      basis: "protocol",
      goodCase: edit.field("mixed", "messages", WELL_FORMED, LAST_REQUEST),
      wrongCases: [edit.remove("mixed", "messages.0", LAST_REQUEST)],
      check: (record) => isWellFormed(record, "mixed"),
    }),
    rule({
      name: "tasks-survive-restart",
      promise: "The list of `task_tracker` is the same after a restart",
      symptom: "The list of `task_tracker` was lost or changed in a restart",
      severity: "high",
      wrongCases: [edit.field("late history", "items.*.observation.task_list", [])],
      check: (record) => listIs(record, "late", "restarted", TASKS),
    }),
    rule({
      name: "fork-has-tasks",
      promise: "A fork has its source's list of `task_tracker`",
      symptom: "A fork did not have its source conversation's list of `task_tracker`",
      severity: "medium",
      status: "proposed",
      goodCase: edit.field("in the fork history", "items.*.observation.task_list", TASKS),
      check: (record) => listIs(record, "in the fork", "forked", TASKS),
    }),
  ],
});
