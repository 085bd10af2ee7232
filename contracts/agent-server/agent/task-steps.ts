/** Delegation to a sub-agent with the tool `task`. */
import { type Observed, type Seen, type Stage, shape } from "../../kit/index.ts";
import { type Answer, calling } from "../answers.ts";
import { Chat, type Setup } from "../client.ts";
import { eventsOf } from "./reading.ts";

/** A server may keep definitions for all of its conversations, so each name is unique. */
export function agentName(stage: Stage, role: string): string {
  return `${role}-${stage.nonce(role)}`;
}

export function startDelegator(stage: Stage, name: string, definitions: object[], more: Setup = {}): Promise<Chat> {
  return Chat.start(stage, { name, tools: ["task_tool_set"], settings: { agent_definitions: definitions }, ...more });
}

/** The task has the cue of the parent's turn, so one script serves both agents, in the order of their calls. */
export function taskFor(cue: string): string {
  return `Do this: ${cue}`;
}

export function delegating(agent: string, more: object = {}): Answer {
  return (answer) => {
    const prompt = taskFor(answer.replace("answer", "question"));
    return calling("task", { subagent_type: agent, prompt, ...more })(answer);
  };
}

const TaskResult = shape("result of a task", {
  task_id: "string",
  status: "string",
  is_error: "boolean",
  content: [{ text: "string" }],
});

/** For each task in the history: the text of its result, or "error" if it is marked as a failure in both ways. */
export function outcomesOf(record: Observed, label: string): Seen<string[]> {
  const { value: events, at } = eventsOf(record, label, "ObservationEvent");
  const outcomes = events
    .filter((event) => event.tool_name === "task")
    .map((event) => {
      const { status, is_error, content } = record.parse(JSON.stringify(event.observation), TaskResult, at).value;
      if (status === "error" && is_error) return "error";
      if (status === "completed" && !is_error) return content.map(({ text }) => text).join("");
      return `${status} with is_error ${is_error}`;
    });
  return { value: outcomes, at };
}
