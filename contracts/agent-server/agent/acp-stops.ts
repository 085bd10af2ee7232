import { all, edit, equal, type Observed, rule, type Scenario, type Seen } from "../../kit/index.ts";
import { chatStatusIs } from "../checks.ts";
import { routeScenario } from "../real-scenario.ts";
import { Success } from "../schemas.ts";
import { AcpChat, installProgram, readLog, received, sessionCalls } from "./acp-steps.ts";
import { eventsOf, same } from "./reading.ts";

/** The options that the server chose, when the program asked for permission. */
function choicesIn(record: Observed, label: string): Seen<(string | undefined)[]> {
  const { value, at } = received(record, label, "answer");
  return { value: value.map(({ outcome }) => outcome?.optionId), at };
}

export const acpStops: Scenario = routeScenario({
  id: "AGENT-ACP-003",
  title: "The user can stop an ACP agent, and the server answers its requests for permission",
  scope:
    "A new message and an interrupt in the middle of a turn, and two requests for permission. No confirmation policy.",
  runs: 1,

  async drive(stage) {
    await installProgram(stage);
    const acp = await AcpChat.start(stage, "main");
    await acp.hold("wait for a message");
    await stage.json("overtake", acp.chat.messageRequest("echo instead", true), 200, Success);
    await acp.settle("echo instead");
    await acp.hold("wait for an interrupt");
    await acp.chat.act("interrupt", "interrupt");
    await acp.chat.status("interrupt", "paused");
    await acp.chat.history("saved");
    await readLog(stage, "main", "log at the interrupt");
    await acp.chat.resume("resume");
    await acp.settle("wait for an interrupt");
    await readLog(stage, "main");
    await acp.chat.delete("delete");

    const free = await AcpChat.start(stage, "free");
    await free.turn("ask allow_once reject_once");
    await free.turn("ask reject_once allow_once");
    await readLog(stage, "free");
    await free.chat.delete("delete");
  },

  rules: [
    rule({
      name: "cancels",
      promise:
        "A new message or an interrupt cancels an ACP agent's turn, and the new message is the agent's next prompt",
      symptom: "A new message or an interrupt did not cancel an ACP agent's turn, or the new message did not follow",
      severity: "high",
      wrongCases: [edit.replace("log at the interrupt", "session/cancel", "other")],
      check: (record) =>
        all(
          same("the calls", sessionCalls(record, "log at the interrupt", "prompt", "cancel"), [
            "prompt wait for a message",
            "cancel",
            "prompt echo instead",
            "prompt wait for an interrupt",
            "cancel",
          ]),
          chatStatusIs(record, "echo instead", "finished"),
          chatStatusIs(record, "interrupt", "paused"),
        ),
    }),
    rule({
      name: "closes-tool-calls",
      promise: "A tool call of an ACP agent whose turn is cancelled is saved as failed",
      symptom: "A tool call in an ACP agent's cancelled turn was not saved as failed",
      severity: "medium",
      wrongCases: [edit.replace("saved", '"status":"failed"', '"status":"in_progress"')],
      check(record) {
        const { value, at } = eventsOf(record, "saved", "ACPToolCallEvent");
        const statuses = value.map(({ status }) => status);
        return equal("the statuses", { value: statuses, at }, ["in_progress", "failed", "in_progress", "failed"]);
      },
    }),
    rule({
      name: "resumes",
      promise: "A run after an interrupt gives an ACP agent the interrupted message once more, and finishes",
      symptom: "After an interrupt, a new run did not finish the ACP agent's interrupted message",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("main log", "wait for an interrupt", "echo instead")],
      check(record) {
        const { value, at } = sessionCalls(record, "main log", "prompt");
        return all(
          equal("after the interrupt", { value: value.slice(3), at }, ["prompt wait for an interrupt"]),
          chatStatusIs(record, "wait for an interrupt", "finished"),
        );
      },
    }),
    rule({
      name: "allows-by-default",
      promise: "With no confirmation policy, an ACP agent that asks for permission gets it",
      symptom: "An ACP agent did not get the permission that it asked for, though no policy demanded consent",
      severity: "high",
      wrongCases: [edit.replace("free log", '"optionId": "allow_once"', '"optionId": "reject_once"')],
      check(record) {
        const { value, at } = choicesIn(record, "free log");
        return equal("the choice", { value: value[0], at }, "allow_once");
      },
    }),
    rule({
      name: "allows-in-any-order",
      promise: "With no confirmation policy, an ACP agent gets permission even if it offers the refusal first",
      symptom: "An ACP agent that listed the refusal first did not get permission, though no policy demanded consent",
      severity: "medium",
      basis: "protocol",
      status: "proposed",
      goodCase: edit.replace("free log", '"optionId": "reject_once"', '"optionId": "allow_once"'),
      wrongCases: [edit.replace("free log", '"optionId": "allow_once"', '"optionId": "reject_once"')],
      check(record) {
        const { value, at } = choicesIn(record, "free log");
        return equal("the choice", { value: value[1], at }, "allow_once");
      },
    }),
  ],
});
