import {
  all,
  each,
  edit,
  equal,
  type Finding,
  headersOf,
  type Observed,
  rule,
  type Scenario,
  shape,
  TEXT,
} from "../../kit/index.ts";
import { answerTo, byFinishing, inText, thinking } from "../answers.ts";
import { Chat, get } from "../client.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation } from "../schemas.ts";
import {
  CHAT,
  CONVERSATION_HEADER,
  Completion,
  firstModelRequest,
  GATEWAY_PROFILE,
  gatewayRequest,
  hasOwnAnswer,
  isExactly,
  modelAsked,
  openGateway,
  PICTURE,
  question,
  saveModel,
  systemTextHas,
  tokens,
  userParts,
  using,
} from "./gateway.ts";

const Models = shape("list of models", { object: "string", data: [{ id: "string" }] });
const Chunk = shape("chunk of a completion", {
  id: "string",
  created: "integer",
  choices: [{ "delta?": { "content?": "string" } }],
});
const Saved = shape("saved profile", { name: "string" });

function conversationWith(content: string): object[] {
  const parts = [
    { type: "text", text: "Be brief." },
    { type: "image_url", image_url: PICTURE },
    { type: "text", text: "Use 東京 time." },
  ];
  return [
    { role: "system", content: "Speak as a sailor." },
    { role: "system", content: null },
    { role: "user", content: "An earlier question." },
    { role: "assistant", content: "An earlier answer." },
    { role: "developer", content: parts },
    {
      role: "user",
      content: [
        { type: "text", text: content },
        { type: "text", text: "" },
        { type: "image_url", image_url: { url: `${PICTURE}#1` } },
        { type: "image_url", image_url: `${PICTURE}#2` },
      ],
    },
  ];
}

/** The answer may come in any number of pieces. `last` are the chunks after the one that ends the answer. */
function streamIs(record: Observed, label: string, last: object[]): Finding {
  const frames = record.frames(label, TEXT);
  const end = frames.at(-1) ?? record.status(label);
  return all(equal("the last frame", end, "[DONE]"), () => {
    const chunks = frames.slice(0, -1).map(({ value, at }) => record.parse(value, Chunk, at).value);
    const pieces = chunks.flatMap(({ choices }) => choices[0]?.delta?.content ?? []);
    const head = {
      id: chunks[0]?.id,
      created: chunks[0]?.created,
      object: "chat.completion.chunk",
      model: modelAsked(record, "plain"),
    };
    const expected = [
      { choices: [{ index: 0, delta: { role: "assistant" } }] },
      ...pieces.map((content) => ({ choices: [{ index: 0, delta: { content } }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
      ...last,
    ];
    return all(
      equal("the answer", { value: pieces.join(""), at: end.at }, answerTo(cueOf(record, label))),
      isExactly(
        "the chunks",
        { value: chunks, at: end.at },
        expected.map((chunk) => ({ ...head, ...chunk })),
      ),
    );
  });
}

export const chatCompletions: Scenario = realScenario({
  id: "OPENAI-CHAT-001",
  title: "An OpenAI client lists the models, and gets the agent's answer, streamed or not",
  scope: "Four chat completions, each in a new conversation. Not whether earlier turns of a request reach the model.",
  profile: GATEWAY_PROFILE,
  cost: 0.2,

  async drive(stage) {
    const model = await openGateway(stage);
    await saveModel(stage, "another");
    await stage.request("models", { ...get("/v1/models"), headers: { Authorization: "Bearer {{session-key}}" } });

    const plain = await question(stage, "plain", using(11, 7, inText));
    const reply = await stage.request(
      "plain",
      gatewayRequest(CHAT, { model, messages: conversationWith(plain), temperature: 0 }),
    );
    const chat = new Chat(stage, headersOf(reply).get(CONVERSATION_HEADER) ?? "", "");
    await stage.json("conversation", get(chat.path), 200, Conversation);
    await chat.history("saved");

    const content = await question(stage, "two steps", using(100, 20, thinking("Hm.")), using(300, 4, byFinishing));
    await stage.request("two steps", gatewayRequest(CHAT, { model, messages: [{ role: "user", content }] }));

    for (const [label, stream_options] of [
      ["stream", undefined],
      ["stream with usage", { include_usage: true }],
    ] as const) {
      const messages = [{ role: "user", content: await question(stage, label, using(5, 3, inText)) }];
      const stream = await stage.stream(
        label,
        gatewayRequest(CHAT, { model, messages, stream: true, stream_options }),
        TEXT,
      );
      await stream.untilEnd();
    }
  },

  rules: [
    rule({
      name: "lists-models",
      promise: "The list of models has each stored LLM profile once, in the order of their names",
      symptom: "The OpenAI-compatible list of models did not have each LLM profile once, in order of name",
      severity: "medium",
      basis: "protocol",
      wrongCases: [edit.replace("models", "openhands_another", "another"), edit.field("models", "data.*.owned_by", "")],
      check(record) {
        const { value, at } = record.body("models", Models);
        const own = ["another", "gateway"].map((name) => `openhands_${record.body(`${name}:save`, Saved).value.name}`);
        const data = own.map((id) => ({ id, object: "model", created: 0, owned_by: "openhands" }));
        const listed = { ...value, data: value.data.filter(({ id }) => own.includes(id)) };
        return isExactly("the list", { value: listed, at }, { object: "list", data });
      },
    }),
    rule({
      name: "completion",
      promise: "A chat completion has the agent's answer, the name of the model that was asked for, and its tokens",
      symptom: "A chat completion had the wrong answer, model name or token counts",
      severity: "high",
      basis: "protocol",
      wrongCases: [
        edit.field("plain", "choices.0.finish_reason", "length"),
        edit.field("plain", "usage.total_tokens", 11),
      ],
      check(record) {
        const completion = record.body("plain", Completion);
        const message = { role: "assistant", content: answerTo(cueOf(record, "plain")) };
        return isExactly("the completion", completion, {
          id: completion.value.id,
          created: completion.value.created,
          object: "chat.completion",
          model: modelAsked(record, "plain"),
          choices: [{ index: 0, finish_reason: "stop", message }],
          usage: tokens(11, 7),
        });
      },
    }),
    rule({
      name: "whole-run",
      promise: "A chat completion has the message with which the agent finished, and the tokens of all its model calls",
      symptom: "A chat completion lacked the agent's closing message, or the tokens of one of its model calls",
      severity: "medium",
      wrongCases: [
        edit.field("two steps", "usage", tokens(300, 4)),
        edit.field("two steps", "choices.0.message.content", ""),
      ],
      check(record) {
        const { value, at } = record.body("two steps", Completion);
        return all(hasOwnAnswer(record, "two steps"), equal("the usage", { value: value.usage, at }, tokens(400, 24)));
      },
    }),
    rule({
      name: "named-model",
      promise: "A chat completion calls the model of the profile that the request names",
      symptom: "A chat completion did not call the model of the profile that the request named",
      severity: "high",
      wrongCases: [edit.field("plain", "model", "gpt-5", { kind: "model-call" })],
      check(record) {
        const { value, at } = firstModelRequest(record, "plain");
        return equal("the model", { value: value.model, at }, cueOf(record, "gateway:model"));
      },
    }),
    rule({
      name: "system-text",
      promise: "The system and developer messages of a chat completion reach the model as system text, in order",
      symptom: "A chat completion's system or developer messages did not reach the model as system text, in order",
      severity: "medium",
      basis: "protocol",
      wrongCases: [edit.replace("plain", "Be brief.", "", { kind: "model-call" })],
      check: (record) => systemTextHas(record, "plain", "Speak as a sailor.\n\nBe brief.\nUse 東京 time.\n"),
    }),
    rule({
      name: "stores-question",
      promise: "The conversation that a completion's header names ends with the last user message's texts and pictures",
      symptom: "A chat completion's conversation did not end with the last user message's texts and pictures",
      severity: "medium",
      wrongCases: [edit.replace("saved", "#2", "#1")],
      check(record) {
        const { value, at } = userParts(record, "saved");
        const expected = [cueOf(record, "plain"), [`${PICTURE}#1`], [`${PICTURE}#2`]];
        return isExactly("the last message", { value: value.at(-1), at }, expected);
      },
    }),
    rule({
      name: "streams",
      promise: "A streamed chat completion has the role, the answer and the end, and its tokens only on request",
      symptom: "A streamed chat completion lacked its role, answer or end, or ignored whether tokens were asked for",
      severity: "medium",
      basis: "protocol",
      wrongCases: [
        edit.drop("stream", "[DONE]"),
        edit.drop("stream with usage", "total_tokens"),
        edit.repeat("stream", "answer-"),
      ],
      check: (record) =>
        all(streamIs(record, "stream", []), () =>
          streamIs(record, "stream with usage", [{ choices: [], usage: tokens(5, 3) }]),
        ),
    }),
    rule({
      name: "own-conversations",
      promise:
        "Each chat completion that names no conversation gets a new one, whose id is in a header, streamed or not",
      symptom: "A chat completion that named no conversation did not get a new one with its id in a header",
      severity: "high",
      wrongCases: [edit.header("stream", CONVERSATION_HEADER, null)],
      check(record) {
        const ids = ["plain", "two steps", "stream", "stream with usage"].map((label) =>
          record.header(label, CONVERSATION_HEADER),
        );
        return each(ids, ({ value, at }) => {
          const count = ids.filter((id) => id.value !== null && id.value === value).length;
          return equal("as the number of replies with this conversation's id", { value: count, at }, 1);
        });
      },
    }),
  ],
});
