import { all, rule, type Scenario } from "../../kit/index.ts";
import { failing } from "../answers.ts";
import { Chat, get, post, RETRYING } from "../client.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation, SideAnswer } from "../schemas.ts";
import { costing, countIs, countsAre, reporting, SIDE_QUESTIONS, sum, tokens, totalIs } from "./counts.ts";
import { say, scriptedModel, store, summarizing, text } from "./one-script.ts";
import { OF_PARENT, startParent } from "./sub-agent.ts";

/** No two sums of these are equal, so a wrong count shows which call is missing or doubled. */
const TITLE = tokens(10, 1);
const RETRIED = tokens(20, 2);
const QUESTION = tokens(40, 4);
const SUMMARY = tokens(80, 8);
const IN_FORK = tokens(160, 16);
const LATE_SUMMARY = tokens(320, 32);
const LATE_TURN = tokens(640, 64);
const TASK = tokens(1280, 128);
const LATE_TASK = tokens(2560, 256);

const OF_AGENT = sum(TITLE, RETRIED);
const BEFORE_FORK = { agent: OF_AGENT, [SIDE_QUESTIONS]: QUESTION, condenser: SUMMARY };

export const usageLasts: Scenario = realScenario({
  id: "USAGE-LASTING-001",
  title: "Every kind of model call is counted once, and the counts last through a fork and a restart",
  scope:
    "A title, a retried call, a side question and two summaries, in one conversation and its forks. Two sub-agents in another.",
  restarts: true,

  async drive(stage) {
    const agent = await scriptedModel(stage, "agent", [
      costing(TITLE, text("A title")),
      failing(503)(""),
      ...[RETRIED, QUESTION, LATE_TURN].map((usage) => costing(usage, text("an answer"))),
    ]);
    const summaries = [SUMMARY, LATE_SUMMARY].map((usage) => costing(usage, text("a summary")));
    const condenser = summarizing((await scriptedModel(stage, "condenser", summaries)).llm);
    const llm = { ...agent.llm, ...RETRYING };
    const chat = await Chat.start(stage, { llm, agent: { condenser }, settings: { autotitle: true } });

    await store(stage, chat, ["a task"]);
    await stage.poll("title", get(chat.path), Conversation, "a title", ({ title }) => Boolean(title));
    await say(stage, chat, "retried", agent, 2);
    await stage.json("question", post(`${chat.path}/ask_agent`, { question: "Why?" }), 200, SideAnswer);
    await chat.act("condense", "condense");
    await chat.status("condense");

    await chat.fork("fresh fork");
    const fork = await chat.fork("counting fork", { reset_metrics: false });
    // A fork has no key for the model. USAGE-SWITCH-001 judges a change of model before the first message.
    await store(stage, fork, ["to the fork"]);
    const ofFork = await scriptedModel(stage, "model of the fork", [costing(IN_FORK, text("an answer"))]);
    await fork.act("switch", "switch_llm", { llm: { ...ofFork.llm, usage_id: "agent" } });
    await say(stage, fork, "fork turn", ofFork);

    const replies = [TASK, LATE_TASK].map((usage) => costing(usage, text("a result")));
    const delegate = await startParent(stage, { name: "parent", replies });
    await delegate("delegation");

    await stage.restart();
    await chat.status("restart");
    await chat.act("late condense", "condense");
    await say(stage, chat, "late turn", agent);
    await delegate("late delegation");
  },

  rules: [
    rule({
      name: "title-and-retry-once",
      promise: "The call for a title and a call that was retried are each counted once, under the agent's usage id",
      symptom: "The tokens of a title's call or of a retried call were not counted once under the agent's usage id",
      severity: "medium",
      wrongCases: [reporting("retried:status", "agent", RETRIED)],
      check: (record) => countsAre(record, "retried:status", { agent: OF_AGENT }),
    }),
    rule({
      name: "side-calls-apart",
      promise: "The tokens of a side question and of a summary are counted, each under a usage id of its own",
      symptom: "The tokens of a side question or of a summary were not counted under a usage id of their own",
      severity: "medium",
      wrongCases: [reporting("condense:status", "condenser", tokens(0, 0))],
      check: (record) => countsAre(record, "condense:status", BEFORE_FORK),
    }),
    rule({
      name: "fork-starts-at-zero",
      promise: "By default, a fork begins with no tokens counted",
      symptom: "A fork began with tokens already counted",
      severity: "medium",
      basis: "docs",
      wrongCases: [reporting("fresh fork", "agent", OF_AGENT)],
      check: (record) =>
        all(countsAre(record, "fresh fork", {}), () => countIs(record, "condense:status", "agent", OF_AGENT)),
    }),
    rule({
      name: "fork-counts-on",
      promise:
        "With `reset_metrics: false`, a fork begins with its source's token counts and adds its own calls to them",
      symptom: "A fork with `reset_metrics: false` did not count on from its source's tokens",
      severity: "medium",
      basis: "docs",
      wrongCases: [reporting("counting fork", "agent", tokens(0, 0)), reporting("fork turn:status", "agent", IN_FORK)],
      check: (record) =>
        all(countsAre(record, "counting fork", BEFORE_FORK), () =>
          countsAre(record, "fork turn:status", { ...BEFORE_FORK, agent: sum(OF_AGENT, IN_FORK) }),
        ),
    }),
    rule({
      name: "survives-restart",
      promise:
        "After a restart a conversation has the same token counts, without its fork's, and a new turn adds to them",
      symptom: "After a restart, a conversation's token counts had changed, or a new turn did not add to them",
      severity: "medium",
      wrongCases: [
        reporting("restart:status", "agent", sum(OF_AGENT, IN_FORK)),
        reporting("late turn:status", "agent", LATE_TURN),
      ],
      check: (record) =>
        all(countsAre(record, "restart:status", BEFORE_FORK), () =>
          countIs(record, "late turn:status", "agent", sum(OF_AGENT, LATE_TURN)),
        ),
    }),
    rule({
      name: "summary-after-restart",
      promise: "A summary that a client asks for straight after a restart is counted",
      symptom: "The tokens of a summary that was asked for straight after a restart were not counted",
      severity: "medium",
      status: "proposed",
      goodCase: reporting("late turn:status", "condenser", sum(SUMMARY, LATE_SUMMARY)),
      wrongCases: [reporting("late turn:status", "condenser", SUMMARY)],
      check: (record) => countIs(record, "late turn:status", "condenser", sum(SUMMARY, LATE_SUMMARY)),
    }),
    rule({
      name: "sub-agents-add-up",
      promise: "The tokens of a sub-agent from before a restart are still counted after another sub-agent has run",
      symptom: "After a restart, an earlier sub-agent's tokens were no longer counted once another sub-agent had run",
      severity: "medium",
      status: "proposed",
      goodCase: reporting("late delegation:status", "earlier task", TASK),
      wrongCases: [reporting("late delegation:status", "parent", OF_PARENT)],
      check: (record) => totalIs(record, "late delegation:status", sum(OF_PARENT, TASK, OF_PARENT, LATE_TASK)),
    }),
  ],
});
