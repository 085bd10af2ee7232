import { all, type ModelReply, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { Chat, post } from "../client.ts";
import { realScenario } from "../real-scenario.ts";
import { SideAnswer } from "../schemas.ts";
import { costing, countIs, countsAre, reporting, SIDE_QUESTIONS, sum, type Tokens, tokens } from "./counts.ts";
import { say, scriptedModel, summarizing, text } from "./one-script.ts";

const TURNS = [tokens(10, 1), tokens(20, 2), tokens(40, 4)] as const;
const QUESTION = tokens(100, 10);
const SUMMARY = tokens(1000, 100);
const ALL_QUESTIONS = sum(QUESTION, QUESTION, QUESTION);

function answers(...usages: Tokens[]): ModelReply[] {
  return usages.map((usage) => costing(usage, text("an answer")));
}

async function switchAtOnce(stage: Stage): Promise<void> {
  const chat = await Chat.start(stage, { name: "unused" });
  const model = await scriptedModel(stage, "early", answers(TURNS[0]));
  await chat.act("early switch", "switch_llm", { llm: model.llm });
  await say(stage, chat, "early turn", model);
}

/** The condenser has the agent's settings, as in the default agent, so it follows each change of model. */
async function switchTwice(stage: Stage): Promise<void> {
  const first = await scriptedModel(stage, "first", answers(TURNS[0], QUESTION));
  const second = await scriptedModel(stage, "second", answers(TURNS[1], QUESTION));
  const third = await scriptedModel(stage, "third", answers(QUESTION, SUMMARY, TURNS[2]));
  const condenser = summarizing({ ...first.llm, usage_id: "condenser" });
  const chat = await Chat.start(stage, { llm: first.llm, agent: { condenser } });
  const ask = (): Promise<unknown> =>
    stage.json("question", post(`${chat.path}/ask_agent`, { question: "Why?" }), 200, SideAnswer);

  await say(stage, chat, "first turn", first);
  await ask();
  await chat.act("new id", "switch_llm", { llm: second.llm });
  await say(stage, chat, "second turn", second);
  await ask();
  await chat.act("same id", "switch_llm", { llm: { ...third.llm, usage_id: "second" } });
  await ask();
  await chat.act("condense", "condense");
  await say(stage, chat, "last turn", third);
}

export const usageAfterSwitch: Scenario = realScenario({
  id: "USAGE-SWITCH-001",
  title: "Tokens are still counted after a change of model",
  scope: "`switch_llm` before the first message and between turns, with a new usage id and with the same one.",

  async drive(stage) {
    await switchAtOnce(stage);
    await switchTwice(stage);
  },

  rules: [
    rule({
      name: "counts-after-early-switch",
      promise: "If the model is changed before the first message, the tokens of the new model are counted",
      symptom: "The tokens of a model that was set before the first message were not counted",
      severity: "medium",
      status: "proposed",
      goodCase: reporting("early turn:status", "early", TURNS[0]),
      wrongCases: [reporting("early turn:status", "early", tokens(0, 0))],
      check: (record) => countsAre(record, "early turn:status", { early: TURNS[0] }),
    }),
    rule({
      name: "new-id-apart",
      promise: "After a change of model between turns, the old and the new usage id each have their own tokens",
      symptom: "After a change of model, the old and the new usage id did not each have their own tokens",
      severity: "medium",
      basis: "docs",
      wrongCases: [reporting("second turn:status", "second", tokens(0, 0))],
      check: (record) =>
        countsAre(record, "second turn:status", { first: TURNS[0], second: TURNS[1], [SIDE_QUESTIONS]: QUESTION }),
    }),
    rule({
      name: "same-id-adds-up",
      promise: "A model that takes the place of another under the same usage id adds to that id's token counts",
      symptom: "A new model under the same usage id did not add to that id's token counts",
      severity: "medium",
      basis: "docs",
      wrongCases: [reporting("last turn:status", "second", TURNS[1])],
      check: (record) =>
        all(
          countIs(record, "last turn:status", "first", TURNS[0]),
          countIs(record, "last turn:status", "second", sum(TURNS[1], TURNS[2])),
        ),
    }),
    rule({
      name: "counts-every-question",
      promise: "Each side question is counted, however often the model was changed before it",
      symptom: "The tokens of a side question were not counted after a change of model",
      severity: "medium",
      status: "proposed",
      goodCase: reporting("last turn:status", SIDE_QUESTIONS, ALL_QUESTIONS),
      wrongCases: [reporting("last turn:status", SIDE_QUESTIONS, QUESTION)],
      check: (record) => countIs(record, "last turn:status", SIDE_QUESTIONS, ALL_QUESTIONS),
    }),
    rule({
      name: "counts-switched-condenser",
      promise: "A condenser that follows the agent to a new model still has its tokens counted",
      symptom: "The condenser's tokens were not counted after it had followed the agent to a new model",
      severity: "medium",
      status: "proposed",
      goodCase: reporting("last turn:status", "condenser", SUMMARY),
      wrongCases: [reporting("last turn:status", "condenser", tokens(0, 0))],
      check: (record) => countIs(record, "last turn:status", "condenser", SUMMARY),
    }),
  ],
});
