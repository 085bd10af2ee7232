import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { failing, inText, thinking } from "../answers.ts";
import { chatStatusIs } from "../checks.ts";
import { type Chat, get } from "../client.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { beginsAfresh, callOf, callsOf, MODEL_CALL, same, textsIn, tokensAre } from "./reading.ts";
import { saying } from "./replies.ts";
import { agentName, delegating, outcomesOf, startDelegator, taskFor } from "./task-steps.ts";

/** The id of the last task in a history, with which the model can resume that task. */
async function lastTaskId(chat: Chat, label: string): Promise<unknown> {
  const result = (await chat.history(label)).findLast((event) => event.kind === "ObservationEvent");
  return (result?.observation as { task_id?: unknown } | undefined)?.task_id;
}

export const taskResult: Scenario = realScenario({
  id: "AGENT-TASK-001",
  title: "A sub-agent gets its task, its prompt and its tools, and its result comes back",
  scope: "One sub-agent from agent_definitions, which does a task and is then resumed.",

  async drive(stage) {
    const name = agentName(stage, "helper");
    const definition = { name, system_prompt: "PROMPT-OF-HELPER", tools: ["task_tracker"] };
    const agent = { agent_context: { system_message_suffix: "PROMPT-OF-PARENT" } };
    const chat = await startDelegator(stage, "chat", [definition], { agent });
    await chat.turn("first", delegating(name), saying("FIRST-RESULT", { input: 100, output: 10 }), inText);
    const resume = await lastTaskId(chat, "after first");
    await chat.turn(
      "again",
      delegating(name, { resume }),
      saying("SECOND-RESULT", { input: 2000, output: 200 }),
      inText,
    );
    await chat.history("saved");
    await stage.request("usage", get(chat.path));
  },

  rules: [
    rule({
      name: "only-its-task",
      promise: "A sub-agent gets its task as its only message, and none of its parent's history",
      symptom: "A sub-agent did not get its task as its only message",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("first", "Do this: ", "", MODEL_CALL)],
      check: (record) => beginsAfresh(callOf(record, "first", 1), taskFor(cueOf(record, "first"))),
    }),
    rule({
      name: "own-prompt-and-tools",
      promise:
        "A sub-agent has the prompt and the tools of its entry in agent_definitions, and not those of its parent",
      symptom: "A sub-agent did not get exactly the prompt and the tools of its definition",
      severity: "medium",
      basis: "docs",
      judges: [creationField("agent_definitions")],
      wrongCases: [
        edit.replace("first", "PROMPT-OF-HELPER", "PROMPT-OF-PARENT", MODEL_CALL),
        edit.replace("first", '"task_tracker"', '"task"', MODEL_CALL),
      ],
      check(record) {
        const call = callOf(record, "first", 1);
        return all(
          equal("the prompts", textsIn(call, "PROMPT-OF-HELPER", "PROMPT-OF-PARENT"), ["PROMPT-OF-HELPER"]),
          equal("the tools", { ...call, value: call.value?.tools.toSorted() }, ["finish", "task_tracker", "think"]),
        );
      },
    }),
    rule({
      name: "result-once",
      promise: "The result of a sub-agent is saved once in its parent's history, and reaches the parent's model once",
      symptom: "A sub-agent's result was lost or repeated in its parent's history or model request",
      severity: "high",
      wrongCases: [edit.replace("saved", "FIRST-RESULT", ""), edit.replace("first", "FIRST-RESULT", "", MODEL_CALL)],
      check(record) {
        const { value, at } = callOf(record, "first", 2);
        const carriers = value?.messages.filter(({ text }) => text.includes("FIRST-RESULT")).map(({ role }) => role);
        return all(
          equal("the results", outcomesOf(record, "saved"), ["FIRST-RESULT", "SECOND-RESULT"]),
          equal("the result in messages of the roles", { value: carriers, at }, ["tool"]),
        );
      },
    }),
    rule({
      name: "resumes",
      promise: "A resumed sub-agent gets its earlier task and answer, and then the new task",
      symptom: "A resumed sub-agent did not get its earlier task and answer before the new task",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("again", "messages.2", { ...MODEL_CALL, index: 1 })],
      check(record) {
        const { value, at } = callOf(record, "again", 1);
        const expected = [taskFor(cueOf(record, "first")), "FIRST-RESULT", taskFor(cueOf(record, "again"))];
        return same("the messages", { value: value?.messages.map(({ text }) => text), at }, expected);
      },
    }),
    rule({
      name: "usage-counted",
      promise: "The tokens of a sub-agent count once in its parent's usage, also after the sub-agent is resumed",
      symptom: "A sub-agent's tokens were not counted exactly once in its parent's usage",
      severity: "medium",
      wrongCases: [edit.replace("usage", "2100", "2000")],
      // The parent makes four calls, with one token each way.
      check: (record) => tokensAre(record, "usage", 2104, 214),
    }),
  ],
});

export const taskFailure: Scenario = realScenario({
  id: "AGENT-TASK-002",
  title: "A sub-agent that fails gives its parent an error, and the parent goes on",
  scope: "An unknown agent, tool and task, a failing model, and a limit of one step, also after a resume.",

  async drive(stage) {
    const brief = agentName(stage, "brief");
    const toolless = agentName(stage, "toolless");
    const definitions = [
      { name: toolless, tools: ["no_such_tool"] },
      { name: brief, max_iteration_per_run: 1 },
    ];
    const chat = await startDelegator(stage, "chat", definitions);
    await chat.tryTurn(
      "failures",
      delegating(agentName(stage, "unknown")),
      delegating(toolless),
      delegating(brief, { resume: "no-such-task" }),
      delegating(brief),
      failing(400),
      delegating(brief, { description: "A task that works" }),
      saying("WORKS"),
      inText,
    );
    await chat.history("after failures");
    await chat.tryTurn("limit", delegating(brief), thinking("One step."), inText);
    const resume = await lastTaskId(chat, "after limit");
    await chat.tryTurn("resumed", delegating(brief, { resume }), thinking("Another step."), saying("OVER"), inText);
  },

  rules: [
    rule({
      name: "failure-is-an-error",
      promise: "A task that cannot start, or whose model fails, ends as an error, and the parent can delegate again",
      symptom: "A sub-agent's failure was not reported as an error, or its parent could not delegate again",
      severity: "medium",
      wrongCases: [
        edit.replace("after failures", '"status":"error"', '"status":"completed"'),
        edit.field("failures:status", "execution_status", "error", '"finished"'),
      ],
      check: (record) =>
        all(
          same("the outcomes", outcomesOf(record, "after failures"), ["error", "error", "error", "error", "WORKS"]),
          chatStatusIs(record, "failures", "finished"),
        ),
    }),
    rule({
      name: "step-limit",
      promise: "A sub-agent stops at the max_iteration_per_run of its definition, and its parent gets an error",
      symptom: "A sub-agent did not stop with an error at its max_iteration_per_run",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("after limit", '"status":"error"', '"status":"completed"')],
      check(record) {
        const outcomes = outcomesOf(record, "after limit");
        const calls = callsOf(record, "limit");
        const callers = calls.value.map(({ tools }) => (tools.includes("task") ? "parent" : "sub-agent"));
        return all(
          equal("the outcome", { ...outcomes, value: outcomes.value.at(-1) }, "error"),
          equal("calls by", { ...calls, value: callers }, ["parent", "sub-agent", "parent"]),
        );
      },
    }),
    rule({
      name: "step-limit-after-resume",
      promise: "A resumed sub-agent still stops at the max_iteration_per_run of its definition",
      symptom: "A resumed sub-agent did not stop at its max_iteration_per_run",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.drop("resumed", { ...MODEL_CALL, index: 2 }),
      wrongCases: [edit.repeat("resumed", { ...MODEL_CALL, index: 1 })],
      check(record) {
        const { value, at } = callsOf(record, "resumed");
        const steps = value.filter(({ tools }) => !tools.includes("task")).length;
        return equal("as the number of the sub-agent's steps", { value: steps, at }, 1);
      },
    }),
  ],
});
