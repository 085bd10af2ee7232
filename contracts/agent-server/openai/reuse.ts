/** The gateway looks at a reused conversation every 2 s, so these scenarios take such turns side by side. */
import { all, each, edit, equal, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { answerTo, failing, inText } from "../answers.ts";
import { chatStatusIs, httpStatusIs, isRefusedWith4xx } from "../checks.ts";
import { Chat } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { cueOf } from "../history.ts";
import { callsModel } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { marker, noSecretIn, staticSecret } from "../secret/markers.ts";
import {
  askIn,
  CONVERSATION_HEADER,
  Completion,
  firstModelRequest,
  futureChat,
  GATEWAY_PROFILE,
  hasOwnAnswer,
  openGateway,
  question,
  tokens,
  using,
} from "./gateway.ts";

async function twoTurns(stage: Stage, model: string): Promise<void> {
  const chat = futureChat(stage, "twice");
  await stage.request("first", askIn(chat, model, await question(stage, "first", using(100, 10, inText))));
  await stage.request("second", askIn(chat, model, await question(stage, "second", using(200, 20, inText))));
}

async function turnAfterFailure(stage: Stage, model: string): Promise<void> {
  const chat = futureChat(stage, "failing");
  await stage.request("fails", askIn(chat, model, await question(stage, "fails", failing(400))));
  const cue = await question(stage, "recovers", inText);
  await stage.request("recovers", askIn(chat, model, cue));
  await stage.allowModel("model-call", cue);
  await chat.status("recovers", "finished");
}

/** The conversation was created with a model and a secret of its own. */
async function turnWithSecret(stage: Stage, model: string): Promise<void> {
  const secret = marker(stage, "token");
  const chat = await Chat.start(stage, { name: "own", settings: { secrets: { TOKEN: staticSecret(secret) } } });
  const content = await question(stage, "secret", (text) => inText(`${text} ${secret}`));
  await stage.request("secret", askIn(chat, model, content));
}

/** Another client takes a turn as soon as the gateway's run has finished. */
async function overtakenTurn(stage: Stage, model: string): Promise<void> {
  const chat = await Chat.start(stage, { name: "busy" });
  const cue = await question(stage, "overtaken", inText);
  const takeNextTurn = async (): Promise<void> => {
    await chat.settle("overtaken", cue);
    await chat.turn("next", inText);
  };
  await Promise.all([stage.request("overtaken", askIn(chat, model, cue)), takeNextTurn()]);
}

export const reuse: Scenario = realScenario({
  id: "OPENAI-REUSE-001",
  title: "A chat completion that names a conversation goes on in it",
  scope: "Four conversations: with an earlier turn, with a failed turn, with a secret, and with another client.",
  profile: GATEWAY_PROFILE,
  runs: 4,
  cost: 0.3,

  async drive(stage) {
    const model = await openGateway(stage);
    const parts = [twoTurns, turnAfterFailure, turnWithSecret, overtakenTurn];
    await Promise.all(parts.map((part) => part(stage, model)));
  },

  rules: [
    rule({
      name: "keeps-id",
      promise: "A chat completion that names a conversation, new or not, answers with that conversation's id",
      symptom: "A chat completion that named a conversation did not answer with that conversation's id",
      severity: "medium",
      wrongCases: [edit.header("second", CONVERSATION_HEADER, "00000000-0000-0000-0000-000000000000")],
      check: (record) =>
        each(["first", "second"], (label) => {
          const asked = record.labelled("request", label)[0]?.headers?.[CONVERSATION_HEADER];
          return equal("the conversation", record.header(label, CONVERSATION_HEADER), asked);
        }),
    }),
    rule({
      name: "goes-on",
      promise: "A second chat completion in a conversation gets the new answer, and the model gets the earlier turn",
      symptom: "A second chat completion in a conversation lacked the new answer, or the model lacked the earlier turn",
      severity: "high",
      wrongCases: [
        edit.replace("second", "answer-{{nonce:second}}", "answer-{{nonce:first}}"),
        edit.replace("second", "answer-{{nonce:first}}", "", { kind: "model-call" }),
      ],
      check: (record) =>
        all(
          hasOwnAnswer(record, "first"),
          () => hasOwnAnswer(record, "second"),
          () => {
            const { value, at } = firstModelRequest(record, "second");
            const first = cueOf(record, "first");
            const texts = value.messages.map(({ text }) => text);
            return equal("the model's messages", { value: texts, at }, [
              first,
              answerTo(first),
              cueOf(record, "second"),
            ]);
          },
        ),
    }),
    rule({
      name: "failure-is-an-error",
      promise: "A chat completion whose run fails gets 500, and the next one in that conversation runs to its end",
      symptom: "A chat completion whose run failed did not get 500, or the next one did not run to its end",
      severity: "medium",
      wrongCases: [edit.status("fails", 200), edit.field("recovers:status", "execution_status", "error")],
      check: (record) => all(httpStatusIs(record, "fails", 500), () => chatStatusIs(record, "recovers", "finished")),
    }),
    rule({
      name: "answers-after-failure",
      promise: "A chat completion whose run finishes gets its answer, even if the conversation's previous run failed",
      symptom: "After one failed run, the next chat completion did not get its answer, though its own run finished",
      severity: "high",
      status: "proposed",
      goodCase: [
        edit.status("recovers", 200),
        edit.text(
          "recovers",
          JSON.stringify({
            id: "1",
            created: 1,
            usage: {},
            choices: [{ message: { content: "answer-{{nonce:recovers}}" } }],
          }),
        ),
      ],
      check(record) {
        const hasFinished = chatStatusIs(record, "recovers", "finished").result === "pass";
        return all(proof("a run that finishes", hasFinished), () => hasOwnAnswer(record, "recovers"));
      },
    }),
    rule({
      name: "masks-secret",
      promise: "A chat completion does not show a conversation's secret that the model has repeated",
      symptom: "A chat completion showed a secret that the model had repeated",
      severity: "critical",
      wrongCases: [edit.replace("secret", "<secret-hidden>", "marker-token-{{nonce:token}}")],
      check(record) {
        const { body, seq } = record.reply("secret");
        const hasAnswer = body.text.includes(answerTo(cueOf(record, "secret")));
        return all(noSecretIn([{ content: body, what: "the completion", at: seq }]), proof("the answer", hasAnswer));
      },
    }),
    rule({
      name: "own-usage",
      promise:
        "The usage of a chat completion counts its own tokens, and not those of the conversation's earlier turns",
      symptom: "The usage of a chat completion in a continued conversation was not that of its own turn alone",
      severity: "medium",
      basis: "protocol",
      status: "proposed",
      goodCase: edit.field("second", "usage", tokens(200, 20)),
      check(record) {
        const { value, at } = record.body("second", Completion);
        return equal("the usage", { value: value.usage, at }, tokens(200, 20));
      },
    }),
    rule({
      name: "true-model",
      promise:
        "A chat completion in a conversation that has another model calls the model that it names, or is refused",
      symptom: "A chat completion in an existing conversation neither called the model that it named nor was refused",
      severity: "medium",
      basis: "protocol",
      status: "proposed",
      goodCase: edit.field("secret", "model", "scripted-{{nonce:model/gateway}}", { kind: "model-call" }),
      check(record) {
        const isRefused = isRefusedWith4xx(record, "secret").result === "pass";
        if (isRefused) return proof("a served completion", record.status("second").value === 200);
        return callsModel(record, "secret", "gateway");
      },
    }),
    rule({
      name: "own-answer",
      promise: "A chat completion has the answer to its own question, even if another turn follows at once",
      symptom: "A chat completion did not get the answer to its own question when another turn followed at once",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("overtaken", "choices.0.message.content", "answer-{{nonce:overtaken}}"),
      wrongCases: [edit.field("overtaken", "choices.0.message.content", "answer-{{nonce:next}}")],
      check: (record) => hasOwnAnswer(record, "overtaken"),
    }),
    noServerError("fails", "recovers"),
  ],
});
