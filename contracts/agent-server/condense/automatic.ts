import { all, edit, type ModelReply, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { failing } from "../answers.ts";
import { chatStatusIs } from "../checks.ts";
import { Chat } from "../client.ts";
import { modelCallCountIs, wellFormedRequests } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { say, scriptedModel, store, summarizing, text, thoughts } from "../usage/one-script.ts";
import { fromUser, NOTES, requestTo, SUMMARY, transcriptIs } from "./transcript.ts";

const TOO_LONG: ModelReply = {
  kind: "error",
  status: 400,
  code: "context_length_exceeded",
  message: "This model's maximum context length is 100 tokens. Please reduce the length of the messages.",
};

interface Case {
  readonly maxSize: number;
  readonly notes: readonly string[];
  readonly replies: ModelReply[];
  readonly summary: ModelReply;
}

const CASES: Readonly<Record<string, Case>> = {
  // Half of `max_size` would put the cut between the two calls of the fourth answer and their results.
  growing: {
    maxSize: 12,
    notes: [],
    replies: [thoughts("a"), thoughts("b"), thoughts("c"), thoughts("d", "e"), thoughts("f"), text("done")],
    summary: text(SUMMARY),
  },
  overflowing: { maxSize: 100, notes: NOTES, replies: [TOO_LONG, text("done")], summary: text(SUMMARY) },
  unaided: { maxSize: 8, notes: NOTES, replies: [text("done")], summary: failing(500)("") },
};

async function play(stage: Stage, name: string, { maxSize, notes, replies, summary }: Case): Promise<void> {
  const agent = await scriptedModel(stage, `${name} agent`, replies);
  const { llm } = await scriptedModel(stage, `${name} condenser`, [summary]);
  const condenser = summarizing(llm, { max_size: maxSize });
  const chat = await Chat.start(stage, { name, llm: agent.llm, agent: { condenser } });
  await store(stage, chat, notes);
  await say(stage, chat, name, agent, replies.length);
}

export const condenseByItself: Scenario = realScenario({
  id: "CONDENSE-AUTO-001",
  title: "A history that grows too long is condensed in the middle of a turn",
  scope: "The limit `max_size`, and a model that reports a full context. Not the limit `max_tokens`.",

  async drive(stage) {
    for (const [name, each] of Object.entries(CASES)) await play(stage, name, each);
  },

  rules: [
    rule({
      name: "whole-up-to-limit",
      promise: "A history of exactly `max_size` events goes to the model whole",
      symptom: "A history of exactly `max_size` events did not reach the model whole",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("growing agent", '"growing"', `"${SUMMARY}"`, { index: 4 })],
      check: (record) =>
        transcriptIs(requestTo(record, "growing agent", 4), [
          "user: growing",
          ...["a", "b", "c"].flatMap((thought) => [`thinks: ${thought}`, "result"]),
          ...["thinks: d", "thinks: e", "result", "result"],
        ]),
    }),
    rule({
      name: "condenses-by-size",
      promise: "A history of more than `max_size` events is condensed once, and no tool call is parted from its result",
      symptom: "A history over `max_size` was not condensed exactly once, or a tool call was parted from its result",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("growing agent", SUMMARY, ""), edit.repeat("growing condenser")],
      check: (record) =>
        all(
          transcriptIs(requestTo(record, "growing agent", 5), [...fromUser("growing", SUMMARY), "thinks: f", "result"]),
          () => modelCallCountIs(record, "growing condenser", 1),
          () => wellFormedRequests(record),
        ),
    }),
    rule({
      name: "recovers-from-full-context",
      promise:
        "If the model reports a full context, the history is condensed, and the turn finishes with the user's question",
      symptom: "After the model reported a full context, the history was not condensed, or the turn did not finish",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.field("overflowing:status", "execution_status", "error", { index: -1 }),
        edit.replace("overflowing agent", SUMMARY, "note 2"),
      ],
      check: (record) =>
        all(chatStatusIs(record, "overflowing", "finished"), () =>
          transcriptIs(requestTo(record, "overflowing agent", 1), fromUser("note 1", SUMMARY, "note 8", "overflowing")),
        ),
    }),
    rule({
      name: "goes-on-without-summary",
      promise:
        "If the condenser's model fails when a history passes `max_size`, the turn finishes with the whole history",
      symptom: "After the condenser's model failed, the turn did not finish with the whole history",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("unaided agent", "note 4", "")],
      check: (record) =>
        all(
          chatStatusIs(record, "unaided", "finished"),
          () => transcriptIs(requestTo(record, "unaided agent", 0), fromUser(...NOTES, "unaided")),
          () => modelCallCountIs(record, "unaided condenser", 1),
        ),
    }),
  ],
});
