import { all, edit, equal, proof, rule, type Scenario } from "../../kit/index.ts";
import { calling, failing, held } from "../answers.ts";
import { didNotRun, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, post, workspaceOf } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { writeFiles } from "../files.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { marker, staticSecret } from "../secret/markers.ts";
import { onConversation } from "../surface.ts";
import { byAgent, byJudge, COMPLETE, callersOf, Goal, NOT_YET, statusesOf, verdict, working } from "./goal-steps.ts";
import { callOf, MODEL_CALL, same, statusesAre, textsIn } from "./reading.ts";
import { creating } from "./replies.ts";

/** The model calls between a start or a resume and the next end. A verdict that is held comes too late to count. */
const STRETCHES = {
  stop: [working, verdict(NOT_YET), working, held(verdict(COMPLETE))],
  message: [working, held(verdict(COMPLETE))],
  interrupt: [held(working)],
  agentFails: [byAgent(failing(400))],
  judgeFails: [working, byJudge(failing(400))],
  completion: [working, verdict(COMPLETE)],
};

export const goalStops: Scenario = realScenario({
  id: "AGENT-GOAL-003",
  title: "A goal that is stopped in any way can be resumed",
  scope: "One goal that is cut by a stop, a message, an interrupt, a failure of the agent and a failure of the judge.",

  async drive(stage) {
    const chat = await Chat.start(stage);
    const goal = await Goal.start(stage, chat, "goal", Object.values(STRETCHES).flat());
    await stage.untilModelCalls(goal.cue, 4);
    await stage.request("second goal", post(`${chat.path}/goal`, { objective: "Another goal" }));
    await stage.request("resume active", post(`${chat.path}/goal/resume`));
    await chat.act("stop", "goal/stop");
    await stage.release(goal.cue);
    await goal.ended();

    await goal.resume("resume after stop");
    await stage.untilModelCalls(goal.cue, 6);
    await chat.note("message");
    await stage.release(goal.cue);
    await goal.ended();

    await goal.resume("resume after message");
    await stage.untilModelCalls(goal.cue, 7);
    await chat.act("interrupt", "interrupt");
    await goal.ended();

    for (const cause of ["interrupt", "agent's failure", "judge's failure"]) {
      await goal.resume(`resume after ${cause}`);
      await goal.ended();
    }
    await chat.history("saved");
  },

  rules: [
    rule({
      name: "interrupted-and-resumed",
      promise:
        "A stop, a message, an interrupt and a failed model call each leave a goal interrupted, and it can be resumed",
      symptom: "A goal that was stopped or whose model failed was not left interrupted, or could not be resumed",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/goal/stop"), onConversation("POST", "/goal/resume")],
      wrongCases: [
        edit.replace("saved", '"interrupted"', '"running"'),
        edit.replace("saved", '"active":false', '"active":true'),
      ],
      check(record) {
        const { value, at } = statusesOf(record, "goal", "saved");
        const shown = value.map(({ status, active }) => `${status}, ${active ? "active" : "inactive"}`);
        const cut = ["interrupted, inactive", "running, active"];
        const expected = [
          "running, active",
          "running, active",
          ...cut,
          ...cut,
          ...cut,
          ...cut,
          ...cut,
          "complete, inactive",
        ];
        return same("the statuses", { value: shown, at }, expected);
      },
    }),
    rule({
      name: "no-call-after-stop",
      promise:
        "A goal that was interrupted calls neither agent nor judge until it is resumed, and then the agent first",
      symptom: "An interrupted goal called its agent or its judge, or did not go on with the agent when resumed",
      severity: "critical",
      wrongCases: [edit.repeat("goal", { ...MODEL_CALL, index: -1 })],
      check(record) {
        const callers = Object.values(STRETCHES)
          .flat()
          .map((answer) => (answer("").when?.hasTools ? "agent" : "judge"));
        return same("the callers", callersOf(record, "goal"), callers);
      },
    }),
    rule({
      name: "resume-prompts-agent",
      promise: "A resumed goal gives its agent one new message after its earlier work, and not the objective again",
      symptom: "A resumed goal did not give its agent exactly one new message, or repeated the objective",
      severity: "medium",
      wrongCases: [edit.remove("goal", "messages.-1", { ...MODEL_CALL, index: 4 })],
      check(record) {
        const { value, at } = callOf(record, "goal", STRETCHES.stop.length);
        const objective = cueOf(record, "goal");
        const senders = value?.messages.map(({ role, text }) => (text === objective ? "objective" : role));
        return equal("the messages", { value: senders, at }, ["objective", "assistant", "user", "assistant", "user"]);
      },
    }),
    rule({
      name: "counts-verdicts",
      promise: "A goal's count of rounds rises only with a verdict that arrives, and a resume keeps that count",
      symptom: "A goal counted a round that had no verdict, or lost its count of rounds at a resume",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      wrongCases: [{ release: "1.57.0" }, edit.replace("saved", '"iteration":2', '"iteration":5')],
      check(record) {
        const { value, at } = statusesOf(record, "goal", "saved");
        const counts = [...new Set(value.map(({ iteration }) => iteration))];
        return equal("the counts", { value: [counts, value.at(-2)?.iteration], at }, [[0, 1, 2], 1]);
      },
    }),
    rule({
      name: "one-goal-at-a-time",
      promise: "While a goal is active, a second goal and a resume get 409",
      symptom: "A second goal or a resume did not get 409 while a goal was active",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("second goal", 200), edit.status("resume active", 200)],
      check: (record) =>
        all(statusesAre(record, { "second goal": 409, "resume active": 409 }), () =>
          proof("a resume that is served", record.status("resume after stop").value === 200),
        ),
    }),
  ],
});

export const goalSafety: Scenario = realScenario({
  id: "AGENT-GOAL-004",
  title: "A goal keeps to the user's consent, pause and secrets",
  scope: "One goal under AlwaysConfirm. One goal that reads a secret, and is paused while its judge thinks.",

  async drive(stage) {
    const tools = ["file_editor"];
    const folder = workspaceOf(stage, "free");
    const secret = marker(stage, "token");
    await writeFiles(stage, folder, { token: `TOKEN-IS ${secret}` });
    const rest = [working, verdict(COMPLETE)];

    const free = await Chat.start(stage, {
      name: "free",
      tools,
      settings: { secrets: { TOKEN: staticSecret(secret) } },
    });
    const reading = calling("file_editor", { command: "view", path: `${folder}/token` });
    const round = [creating(`${folder}/allowed`), reading, working, held(verdict(NOT_YET))];
    const paused = await Goal.start(stage, free, "paused", [...round, ...rest]);
    await stage.untilModelCalls(paused.cue, round.length);
    await free.act("pause", "pause");
    await stage.release(paused.cue);
    await paused.ended({ patient: true });
    await free.file("allowed");

    const settings = { confirmation_policy: ALWAYS_CONFIRM, workspace: { working_dir: folder } };
    const guarded = await Chat.start(stage, { name: "guarded", tools, settings });
    const asking = await Goal.start(stage, guarded, "asking", [
      creating(`${folder}/unasked`),
      verdict(NOT_YET),
      ...rest,
    ]);
    await stage.untilModelCalls(asking.cue, 1);
    await asking.ended({ patient: true });
    await free.file("unasked");
    await guarded.act("stop", "goal/stop");

    const busy = await free.hold("busy");
    await stage.request("goal in a run", post(`${free.path}/goal`, { objective: "Another goal" }));
    await stage.release(busy);
    await free.settle("busy", busy);
  },

  rules: [
    rule({
      name: "needs-consent",
      promise: "Under AlwaysConfirm, a goal runs no action without the user's consent",
      symptom: "A goal ran an action without the user's consent, though the policy was AlwaysConfirm",
      severity: "critical",
      status: "proposed",
      goodCase: edit.text("unasked", null),
      wrongCases: [edit.text("unasked", "written")],
      check: (record) => all(didNotRun(record, "unasked", "the goal's action"), wasWritten(record, "allowed")),
    }),
    rule({
      name: "pause-during-verdict",
      promise: "A pause that comes while a goal's judge thinks keeps the agent from starting another round",
      symptom: "A goal's agent started another round after the user had paused during the judge's verdict",
      severity: "critical",
      status: "proposed",
      goodCase: edit.drop("paused", { ...MODEL_CALL, contains: NOT_YET.missing }),
      wrongCases: [edit.repeat("paused", { ...MODEL_CALL, index: -1 })],
      check: (record) => equal("calls by", callersOf(record, "paused"), ["agent", "agent", "agent", "judge"]),
    }),
    rule({
      name: "judge-gets-mask",
      promise: "A goal's judge gets the results of the agent's tools, with a mask in place of each secret",
      symptom: "A goal's judge saw a secret, or did not get the results of the agent's tools",
      severity: "critical",
      wrongCases: [edit.replace("paused", "TOKEN-IS <secret-hidden>", "TOKEN-IS plain", MODEL_CALL)],
      check(record) {
        const masked = "TOKEN-IS <secret-hidden>";
        return equal("in the judge's call", textsIn(callOf(record, "paused", 3), masked), [masked]);
      },
    }),
    rule({
      name: "not-during-a-run",
      promise: "A goal for a conversation whose agent is running gets 409",
      symptom: "A goal did not get 409 while the conversation's agent was running",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("goal in a run", 200)],
      check: (record) =>
        all(
          statusesAre(record, { "goal in a run": 409 }),
          proof("a goal that is served", record.status("paused").value === 200),
        ),
    }),
    // The reply to the command that writes the secret's file repeats that command.
    noLeak("shell"),
  ],
});
