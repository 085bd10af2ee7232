import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { held, inText } from "../answers.ts";
import { chatStatusIs } from "../checks.ts";
import { Chat, get, post } from "../client.ts";
import { killAfter } from "../last-writes.ts";
import { realScenario } from "../real-scenario.ts";
import { onConversation } from "../surface.ts";
import { AcpChat, installProgram, MODELS, readLog, received, sessionCalls } from "./acp-steps.ts";
import { childIdOf, launchAndSettle, SHARED } from "./child-steps.ts";
import { COMPLETE, Goal, NOT_YET, statusesOf, verdict, working } from "./goal-steps.ts";
import { idOf, replyHas, same, usageOf } from "./reading.ts";

export const agentsRestart: Scenario = realScenario({
  id: "AGENT-RESTART-001",
  title: "A goal, a child and an ACP session survive a kill",
  scope: "A kill in a goal's second round, just after a change of an ACP agent's model.",
  restarts: true,
  runs: 2,

  async drive(stage) {
    await installProgram(stage);
    const acp = await AcpChat.start(stage, "session");
    await acp.turn("echo before");
    const parent = await Chat.start(stage, { name: "parent" });
    const child = await launchAndSettle(stage, parent, "launch", { ...SHARED, title: "A child" }, [inText]);
    const answers = [working, verdict(NOT_YET), held(working), working, verdict(COMPLETE)];
    const goal = await Goal.start(stage, parent, "goal", answers, { max_iterations: 4 });
    await stage.untilModelCalls(goal.cue, 3);

    await killAfter(stage, { switch: post(`${acp.chat.path}/switch_acp_model`, { model: "large" }) });

    await stage.request("cold parent", get(parent.path));
    await stage.request("cold child", get(child.path));
    await stage.request("cold ACP", get(acp.chat.path));
    await parent.history("after kill");
    await goal.ended({ patient: true });
    await goal.resume("resume");
    await goal.ended();
    await parent.history("saved");
    await acp.turn("echo after");
    await stage.request("usage", get(acp.chat.path));
    await readLog(stage, "session");
    await acp.chat.delete("delete");
  },

  rules: [
    rule({
      name: "goal-shown-interrupted",
      promise: "A goal that was active at a kill of the server is shown as interrupted after the restart",
      symptom: "After a kill of the server, a goal that had been active was not shown as interrupted",
      severity: "medium",
      wrongCases: [edit.replace("after kill", '"interrupted"', '"running"')],
      check(record) {
        const { value, at } = statusesOf(record, "goal", "after kill");
        const last = value.at(-1);
        const shown = {
          status: last?.status,
          active: last?.active,
          iteration: last?.iteration,
          verdict: last?.verdict,
        };
        return same("the goal", { value: shown, at }, { status: "interrupted", active: false, iteration: 1 });
      },
    }),
    rule({
      name: "goal-resumes",
      promise: "A goal that was active at a kill of the server can be resumed, with its count of rounds and its limit",
      symptom: "After a kill of the server, a goal could not be resumed, or had lost its count of rounds or its limit",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/goal/resume")],
      wrongCases: [edit.replace("saved", '"iteration":2', '"iteration":1')],
      check(record) {
        const { value, at } = statusesOf(record, "goal", "saved");
        const last = value.at(-1);
        const shown = { status: last?.status, iteration: last?.iteration, limit: last?.max_iterations };
        return same("the goal", { value: shown, at }, { status: "complete", iteration: 2, limit: 4 });
      },
    }),
    rule({
      name: "child-stays-linked",
      promise: "A child's title, and the links between it and its parent, survive a kill of the server",
      symptom: "After a kill of the server, a child conversation had lost its title or its link with its parent",
      severity: "high",
      wrongCases: [edit.field("cold parent", "sub_conversation_ids", []), edit.field("cold child", "title", null)],
      check: (record) =>
        all(
          replyHas(record, "cold parent", { sub_conversation_ids: [childIdOf(record, "launch")] }),
          replyHas(record, "cold child", { parent_conversation_id: idOf(record, "parent"), title: "A child" }),
        ),
    }),
    rule({
      name: "acp-session-resumes",
      promise:
        "After a kill of the server, an ACP agent gets its old session, the last model, and only the new message",
      symptom:
        "After a kill of the server, an ACP agent did not get its old session, its model or just the new message",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.replace("session log", "session/load", "session/new"),
        edit.field("cold ACP", "current_model_id", "small"),
      ],
      check(record) {
        const { value: prompts, at } = received(record, "session log", "session/prompt");
        return all(
          replyHas(record, "cold ACP", { current_model_id: "large", available_models: MODELS }),
          same("the calls", sessionCalls(record, "session log", "new", "load", "set_config_option", "prompt"), [
            "new",
            "prompt echo before",
            "set_config_option large",
            "load",
            "set_config_option large",
            "prompt echo after",
          ]),
          equal("the session", { value: prompts[1]?.sessionId, at }, prompts[0]?.sessionId),
          chatStatusIs(record, "echo after", "finished"),
        );
      },
    }),
    rule({
      name: "acp-cost-once",
      promise: "The cost that an ACP agent's session had before a restart of the server is counted once",
      symptom: "After a restart, the earlier cost of an ACP agent's session was counted twice or not at all",
      severity: "medium",
      basis: "protocol",
      status: "proposed",
      goodCase: edit.replace("usage", '"accumulated_cost":0.75', '"accumulated_cost":0.5'),
      wrongCases: [edit.replace("usage", '"accumulated_cost":0.5', '"accumulated_cost":0.75')],
      check(record) {
        const { value, at } = usageOf(record, "usage");
        return equal("the cost", { value: value.cost, at }, 0.5);
      },
    }),
  ],
});
