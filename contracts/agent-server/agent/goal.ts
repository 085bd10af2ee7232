import { all, edit, equal, proof, rule, type Scenario } from "../../kit/index.ts";
import { thinking } from "../answers.ts";
import { Chat, get, NO_SUCH_ID, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation } from "../schemas.ts";
import { onConversation } from "../surface.ts";
import { byAgent, COMPLETE, callersOf, Goal, NOT_YET, statusesOf, verdict, working } from "./goal-steps.ts";
import {
  beginsAfresh,
  callOf,
  eventsOf,
  hasFields,
  MODEL_CALL,
  same,
  statusesAre,
  textsIn,
  tokensAre,
  usageOf,
} from "./reading.ts";
import { saying } from "./replies.ts";

const ROUTES = ["goal", "goal/stop", "goal/resume"];

export const goalRounds: Scenario = realScenario({
  id: "AGENT-GOAL-001",
  title: "A goal goes on until its judge finds it complete",
  scope: "One goal of two rounds, and the requests that must be refused before and after it.",

  async drive(stage) {
    const chat = await Chat.start(stage);
    for (const route of ROUTES) {
      await stage.request(
        `unknown ${route}`,
        post(`/api/conversations/${NO_SUCH_ID}/${route}`, { objective: "A goal" }),
      );
    }
    await stage.request("blank", post(`${chat.path}/goal`, { objective: " \n" }));
    await stage.request("no rounds", post(`${chat.path}/goal`, { objective: "A goal", max_iterations: 0 }));
    await stage.request("resume nothing", post(`${chat.path}/goal/resume`));

    const inProse = `Here it is:\n\`\`\`json\n${JSON.stringify(COMPLETE)}\n\`\`\``;
    const goal = await Goal.start(stage, chat, "goal", [working, verdict(NOT_YET), working, verdict(inProse)]);
    await goal.ended();
    await stage.request("stop complete", post(`${chat.path}/goal/stop`));
    await stage.request("resume complete", post(`${chat.path}/goal/resume`));
    await chat.history("saved");
    await stage.request("usage", get(chat.path));
  },

  rules: [
    rule({
      name: "statuses",
      promise: "A goal saves its status at its start and after each verdict, with its count of rounds and its limit",
      symptom: "A goal's saved status was missing, or had the wrong count of rounds or the wrong limit",
      severity: "medium",
      basis: "docs",
      judges: [onConversation("POST", "/goal")],
      wrongCases: [
        edit.replace("saved", '"iteration":2', '"iteration":1'),
        edit.replace("saved", '"score":0.25', '"score":0'),
      ],
      check(record) {
        const goal = { objective: cueOf(record, "goal"), max_iterations: 10 };
        return same("the statuses", statusesOf(record, "goal", "saved"), [
          { ...goal, active: true, status: "running", iteration: 0, verdict: null },
          { ...goal, active: true, status: "running", iteration: 1, verdict: NOT_YET },
          { ...goal, active: false, status: "complete", iteration: 2, verdict: COMPLETE },
        ]);
      },
    }),
    rule({
      name: "rounds",
      promise:
        "A goal's agent gets the objective, its judge gets the agent's work, and the agent is told what is missing",
      symptom: "A goal's objective, the agent's work or the judge's feedback was not passed on",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.replace("goal", "STILL-MISSING", "", MODEL_CALL),
        edit.replace("goal", "WORK-DONE", "", { ...MODEL_CALL, index: 1 }),
      ],
      check(record) {
        const objective = cueOf(record, "goal");
        const texts = [objective, "WORK-DONE", NOT_YET.missing];
        return all(
          equal("calls by", callersOf(record, "goal"), ["agent", "judge", "agent", "judge"]),
          beginsAfresh(callOf(record, "goal", 0), objective),
          equal("in the judge's call", textsIn(callOf(record, "goal", 1), ...texts), [objective, "WORK-DONE"]),
          equal("in the agent's second call", textsIn(callOf(record, "goal", 2), ...texts), texts),
        );
      },
    }),
    rule({
      name: "judge-is-counted",
      promise: "The tokens of a judge's call that leads to another round count in the conversation's usage",
      symptom: "A conversation's usage lacked the tokens of a call by its goal's judge",
      severity: "medium",
      wrongCases: [edit.replace("usage", '"prompt_tokens":3', '"prompt_tokens":2')],
      check(record) {
        const { value, at } = usageOf(record, "usage");
        return equal("the tokens in", { value: value.input, at }, 3, 4);
      },
    }),
    rule({
      name: "last-verdict-is-counted",
      promise: "Once a goal is complete, the conversation's usage has the tokens of the judge's last call",
      symptom: "After a goal was complete, the conversation's usage lacked the tokens of the judge's last call",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("usage", '_tokens":3', '_tokens":4'),
      wrongCases: [edit.replace("usage", '_tokens":4', '_tokens":3')],
      check: (record) => tokensAre(record, "usage", 4, 4),
    }),
    rule({
      name: "refusals",
      promise:
        "A blank goal, a goal of no rounds, a resume with nothing to resume and an unknown conversation are refused",
      symptom: "An invalid goal, or a resume with no goal to resume, was not refused with the right status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("resume complete", 200), edit.status("unknown goal/stop", 200)],
      check: (record) =>
        all(
          statusesAre(record, { blank: 400, "no rounds": 422, "resume nothing": 400, "resume complete": 400 }),
          statusesAre(record, Object.fromEntries(ROUTES.map((route) => [`unknown ${route}`, 404]))),
          proof("a goal route that is served", record.status("stop complete").value === 200),
        ),
    }),
  ],
});

const ONE_ROUND = { max_iterations: 1 };

export const goalVerdicts: Scenario = realScenario({
  id: "AGENT-GOAL-002",
  title: "Only a clear verdict on the current history completes a goal",
  scope:
    "A streaming model, three odd verdicts up to the limit, a quoted false, a stuck run, and a history that was taken back.",

  async drive(stage) {
    const chat = await Chat.start(stage, { llm: { stream: true } });
    const odd = [verdict("Looks fine to me."), verdict({ score: 7, complete: false }), verdict({ score: "high" })];
    const capped = await Goal.start(stage, chat, "capped", [working, working, working, ...odd], { max_iterations: 3 });
    await capped.ended();
    await stage.request("resume capped", post(`${chat.path}/goal/resume`));
    const quotedFalse = verdict({ ...NOT_YET, complete: "false" });
    await (await Goal.start(stage, chat, "quoted", [saying("TAKEN-BACK"), quotedFalse], ONE_ROUND)).ended();

    const inCircles = Array.from({ length: 8 }, () => byAgent(thinking("The same thought.")));
    await (await Goal.start(stage, chat, "stuck", [...inCircles, verdict(COMPLETE)], ONE_ROUND)).ended();

    const prompt = (await chat.history("saved")).find(({ kind }) => kind === "SystemPromptEvent");
    await stage.json("navigate", post(`${chat.path}/navigate`, { event_id: prompt?.id }), 200, Conversation);
    await (await Goal.start(stage, chat, "branch", [working, verdict({ score: 1 })], ONE_ROUND)).ended();
    await chat.history("after branch");
  },

  rules: [
    rule({
      name: "capped",
      promise: "A goal whose verdicts are unreadable or not complete ends as capped at its max_iterations, for good",
      symptom: "A goal that was never judged complete did not end for good as capped at its max_iterations",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/goal")],
      wrongCases: [edit.replace("saved", '"capped"', '"complete"'), edit.status("resume capped", 200)],
      check(record) {
        const { value, at } = statusesOf(record, "capped", "saved");
        const rounds = value
          .slice(1)
          .map(({ status, iteration, verdict }) => ({ status, iteration, score: verdict?.score }));
        return all(
          same("the rounds", { value: rounds, at }, [
            { status: "running", iteration: 1, score: 0 },
            { status: "running", iteration: 2, score: 1 },
            { status: "capped", iteration: 3, score: 0 },
          ]),
          equal("calls by", callersOf(record, "capped"), ["agent", "judge", "agent", "judge", "agent", "judge"]),
          statusesAre(record, { "resume capped": 400 }),
        );
      },
    }),
    rule({
      name: "stuck-run-is-judged",
      promise: "A goal whose agent is found to be stuck goes on to its judge",
      symptom: "A goal whose agent got stuck did not go on to its judge",
      severity: "medium",
      wrongCases: [edit.replace("saved", '"status":"complete"', '"status":"interrupted"')],
      check(record) {
        const { value, at } = statusesOf(record, "stuck", "saved");
        const updates = eventsOf(record, "saved", "ConversationStateUpdateEvent").value;
        return all(
          equal("the goal's last status", { value: value.at(-1)?.status, at }, "complete"),
          proof(
            "a run that was stuck",
            updates.some((update) => update.value === "stuck"),
          ),
        );
      },
    }),
    rule({
      name: "full-score-completes",
      promise: "A verdict that has only a score of 1 completes the goal, even in its last round",
      symptom: "A judge's verdict with a score of 1 did not complete the goal",
      severity: "medium",
      wrongCases: [edit.replace("after branch", '"status":"complete"', '"status":"capped"')],
      check(record) {
        const { value, at } = statusesOf(record, "branch", "after branch");
        return hasFields("the goal", { value: value.at(-1) ?? {}, at }, { status: "complete", verdict: COMPLETE });
      },
    }),
    rule({
      name: "quoted-false",
      promise: 'A verdict whose field complete is the text "false" does not complete the goal',
      symptom: 'A goal was taken as complete though its judge answered `"complete": "false"`',
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.replace("saved", '"status":"complete"', '"status":"capped"'),
      wrongCases: [edit.replace("saved", '"status":"capped"', '"status":"complete"')],
      check(record) {
        const { value, at } = statusesOf(record, "quoted", "saved");
        return equal("the goal's last status", { value: value.at(-1)?.status, at }, "capped");
      },
    }),
    rule({
      name: "active-branch",
      promise:
        "A goal's judge gets the conversation's active branch, and no work that the user has navigated away from",
      symptom: "A goal's judge got work that the user had navigated away from, or lacked the active branch",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("branch", "TAKEN-BACK", "GONE", MODEL_CALL),
      wrongCases: [edit.replace("branch", "GONE", "TAKEN-BACK", MODEL_CALL)],
      check: (record) =>
        equal("in the judge's call", textsIn(callOf(record, "branch", 1), "WORK-DONE", "TAKEN-BACK"), ["WORK-DONE"]),
    }),
  ],
});
