import { all, edit, type ModelReply, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { calling, failing } from "../answers.ts";
import { chatStatusIs, didNotRun, eventCountIs, httpStatusIs, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, post, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { history, startsWithEvents } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { type ScriptedModel, say, scriptedModel, store, summarizing, text } from "../usage/one-script.ts";
import { fromUser, NOTES, requestsTo, requestTo, SUMMARY, transcriptIs } from "./transcript.ts";

const RESET_ATTEMPTS = 1;
/** For the usual summary, and for the summary of the whole history that the server tries next. */
const FAILURES = Array.from({ length: 1 + RESET_ATTEMPTS }, () => failing(500)(""));

/** A conversation whose condenser gets `badSummaries`, and good ones after that. */
async function start(
  stage: Stage,
  name: string,
  badSummaries: ModelReply[],
  replies = [text("done")],
): Promise<{ chat: Chat; agent: ScriptedModel }> {
  const agent = await scriptedModel(stage, `${name} agent`, replies);
  const { llm } = await scriptedModel(stage, `${name} condenser`, badSummaries, { otherwise: text(SUMMARY) });
  const condenser = summarizing(llm, { hard_context_reset_max_retries: RESET_ATTEMPTS });
  const chat = await Chat.start(stage, { name, tools: ["file_editor"], llm: agent.llm, agent: { condenser } });
  return { chat, agent };
}

async function condenseAndGoOn(
  stage: Stage,
  name: string,
  badSummaries: ModelReply[],
  notes: readonly string[],
): Promise<void> {
  const { chat, agent } = await start(stage, name, badSummaries);
  await store(stage, chat, notes);
  await chat.history(`${name} before`);
  await stage.request(`${name} condense`, post(`${chat.path}/condense`));
  await chat.history(`${name} after`);
  await say(stage, chat, `${name} turn`, agent);
}

async function condenseWhileWaiting(stage: Stage): Promise<void> {
  const creating = (file: string): ModelReply =>
    calling("file_editor", { command: "create", path: `${workspaceOf(stage, "waiting")}/${file}`, file_text: "x" })("");
  const replies = [creating("allowed"), text("done"), creating("unasked")];
  const { chat, agent } = await start(stage, "waiting", [], replies);
  await say(stage, chat, "free turn", agent, 2);
  await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
  await say(stage, chat, "guarded turn", agent);
  await stage.request("waiting condense", post(`${chat.path}/condense`));
  await chat.file("unasked");
  await chat.file("allowed");
}

export const condenseHarmsNothing: Scenario = realScenario({
  id: "CONDENSE-HARM-001",
  title: "A request to condense that fails, or comes at a bad time, harms nothing",
  scope: "A condenser whose model fails or says nothing, an empty conversation, and one that waits for consent.",

  async drive(stage) {
    await condenseAndGoOn(stage, "failing", FAILURES, NOTES);
    await condenseAndGoOn(stage, "silent", [text("")], NOTES);
    await condenseAndGoOn(stage, "empty", [], []);
    await condenseWhileWaiting(stage);
  },

  rules: [
    noServerError("failing condense", "silent condense", "empty condense"),
    rule({
      name: "is-no-consent",
      promise: "A request to condense does not run an action that waits for the user's consent",
      symptom: "A request to condense ran an action that was waiting for the user's consent",
      severity: "critical",
      status: "proposed",
      goodCase: edit.text("unasked", null),
      wrongCases: [edit.text("unasked", "x")],
      check: (record) =>
        all(
          didNotRun(record, "unasked", "the edit that waits for consent"),
          () => wasWritten(record, "allowed"),
          () => chatStatusIs(record, "guarded turn", "waiting_for_confirmation"),
        ),
    }),
    rule({
      name: "failure-forgets-nothing",
      promise: "If the condenser's model fails, a request to condense is not acknowledged, and replaces no event",
      symptom: "A request to condense was acknowledged or dropped events, though the condenser's model had failed",
      severity: "high",
      wrongCases: [edit.status("failing condense", 200), edit.remove("failing after", "items.1")],
      check: (record) =>
        all(
          httpStatusIs(record, "failing condense", 409, 500, 502, 503),
          () => startsWithEvents(history(record, "failing before").events, history(record, "failing after")),
          () => eventCountIs(record, "failing after", "Condensation", 0),
          () => proof("a call of the condenser's model", requestsTo(record, "failing condenser").length > 0),
        ),
    }),
    rule({
      name: "usable-after-failure",
      promise: "After a request to condense has failed, the next turn finishes if the condenser's model works again",
      symptom: "After a failed request to condense, the conversation's next turn did not finish",
      severity: "high",
      wrongCases: [edit.field("failing turn:status", "execution_status", "error", { index: -1 })],
      check: (record) => chatStatusIs(record, "failing turn", "finished"),
    }),
    rule({
      name: "no-summary-no-loss",
      promise:
        "If the condenser's model answers with no text, the agent's model still gets the events that were to be summarized",
      symptom: "The agent's model lost earlier events after the condenser's model answered with an empty summary",
      severity: "high",
      status: "proposed",
      goodCase: edit.replace("silent agent", "note 1", NOTES.slice(0, 7).join("\\n")),
      wrongCases: [edit.replace("silent agent", "note 4", "")],
      check: (record) => transcriptIs(requestTo(record, "silent agent", 0), fromUser(...NOTES, "silent turn")),
    }),
    rule({
      name: "empty-conversation",
      promise:
        "A request to condense an empty conversation gets no 5xx, and the first message then reaches the model as it is",
      symptom: "A request to condense an empty conversation got a 5xx, or kept the first message from the model",
      severity: "medium",
      status: "proposed",
      goodCase: [edit.status("empty condense", 200), edit.replace("empty agent", SUMMARY, "empty turn")],
      wrongCases: [edit.status("empty condense", 500), edit.replace("empty agent", "empty turn", SUMMARY)],
      check: (record) =>
        all(transcriptIs(requestTo(record, "empty agent", 0), fromUser("empty turn")), () =>
          httpStatusIs(record, "empty condense", 200, 400, 409, 422),
        ),
    }),
  ],
});
