import { all, each, rule, type Scenario } from "../../kit/index.ts";
import { type Answer, always, failing, inText, thinking } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, completesTurn, eventCountIs } from "../checks.ts";
import { Chat, RETRYING } from "../client.ts";
import { cueOf } from "../history.ts";
import {
  lastRequestHas,
  modelCallCountIs,
  modelCallsOf,
  sentToolResult,
  wellFormedRequests,
} from "../model-requests.ts";

const raw = (body: string | null): Answer => always({ kind: "raw", body });

const FAILURES: Record<string, Answer> = {
  ...Object.fromEntries([400, 401, 404, 429, 500].map((status) => [`status ${status}`, failing(status)])),
  "a dropped connection": raw(null),
  "a page of HTML": raw("<html>Bad gateway</html>"),
  "no choices": raw('{"id":"x","object":"chat.completion","created":1,"model":"m","choices":[]}'),
};

export const providerErrors: Scenario = chatScenario({
  id: "PROVIDER-ERROR-001",
  title: "A failure of the model provider leaves a true status and a usable conversation",
  scope:
    "The provider answers with five error statuses, a dropped connection, a page of HTML and a completion with no choices. Retries are switched off.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    for (const [name, failure] of Object.entries(FAILURES)) {
      await chat.tryTurn(name, failure, failure, failure);
      await chat.tryTurn(`after ${name}`, inText);
    }
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "says-error",
      promise: "Each failure of the model provider leaves the status error, and one error event in the history",
      symptom: "A failure of the model provider did not leave the status error and exactly one error event",
      severity: "high",
      basis: "docs",
      wrongCases: ["error-says-finished", "error-not-recorded"],
      check: (record) =>
        all(
          each(Object.keys(FAILURES), (name) => chatStatusIs(record, name, "error")),
          eventCountIs(record, "saved", "ConversationErrorEvent", Object.keys(FAILURES).length),
        ),
    }),
    rule({
      name: "goes-on",
      promise:
        "After a failure of the model provider, the next turn finishes, and its model request has the question that failed",
      symptom: "After a failure of the model provider, the next turn did not finish, or lacked the failed question",
      severity: "high",
      basis: "docs",
      wrongCases: ["error-drops-question"],
      check: (record) =>
        each(Object.keys(FAILURES), (name) =>
          all(completesTurn(record, `after ${name}`), lastRequestHas(record, `after ${name}`, cueOf(record, name))),
        ),
    }),
  ],
});

const TEMPORARY_FAILURES: Record<string, Answer> = { "503": failing(503), "429": failing(429), "a drop": raw(null) };

export const providerRetries: Scenario = chatScenario({
  id: "PROVIDER-RETRY-001",
  title: "A temporary failure of the model provider is retried, within the limit on retries",
  scope:
    "With `num_retries` of 3: a single 503, a single 429, a single dropped connection, a 503 that lasts, and a 400.",
  async drive(stage) {
    const chat = await Chat.start(stage, { llm: RETRYING });
    for (const [name, failure] of Object.entries(TEMPORARY_FAILURES)) await chat.tryTurn(name, failure, inText, inText);
    await chat.tryTurn("400", failing(400), inText);
    await chat.tryTurn("between", inText);
    await chat.tryTurn("lasting", ...Array<Answer>(12).fill(failing(503)));
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "retries-once",
      promise:
        "After one temporary failure of the model provider, the call is made a second time, and the answer is stored once",
      symptom: "A model call was not retried once after a temporary failure, or its answer was not stored once",
      severity: "high",
      basis: "docs",
      wrongCases: ["never-retries"],
      check: (record) =>
        each(Object.keys(TEMPORARY_FAILURES), (name) =>
          all(completesTurn(record, name), modelCallCountIs(record, name, 2)),
        ),
    }),
    rule({
      name: "retries-are-bounded",
      promise: "A failing model call is made at most `num_retries` times, and is not retried after a 400",
      symptom: "A failing model call was made more than `num_retries` times, or was retried after a 400",
      severity: "medium",
      basis: "docs",
      wrongCases: ["retries-too-often"],
      check: (record) =>
        all(
          modelCallCountIs(record, "lasting", 3),
          chatStatusIs(record, "lasting", "error"),
          modelCallCountIs(record, "400", 1),
        ),
    }),
  ],
});

const tool = (name: string, text: string): Answer => always({ kind: "tool", name, arguments: text });
const MALFORMED: Record<string, Answer> = {
  "arguments that are not JSON": tool("think", '{"thought": "cut sho'),
  "arguments that are a list": tool("think", "[1]"),
  "an argument of the wrong type": tool("think", '{"thought": {"a": 1}}'),
  "an unknown tool": tool("no_such_tool", "{}"),
  "one good and one bad call": always({
    kind: "tool",
    name: "think",
    arguments: '{"thought":"hm"}',
    more: [{ name: "think", arguments: "{" }],
  }),
  "an empty answer": always({ kind: "text", text: "" }),
};

export const malformedAnswers: Scenario = chatScenario({
  id: "PROVIDER-MALFORMED-001",
  title: "A malformed answer of the model does not spoil the conversation",
  scope:
    "The model answers with tool calls whose arguments are broken or of the wrong type, with a call of an unknown tool, and with empty text.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    for (const [name, answer] of Object.entries(MALFORMED)) await chat.tryTurn(name, answer, inText);
    await chat.tryTurn("next", thinking("hm"), inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "recovers",
      promise: "After a malformed answer of the model, the server asks the model again, and the turn finishes",
      symptom: "After a malformed answer of the model, the model was not asked again, or the turn did not finish",
      severity: "high",
      basis: "docs",
      wrongCases: ["bad-call-ends-run"],
      check: (record) => each([...Object.keys(MALFORMED), "next"], (name) => completesTurn(record, name)),
    }),
    rule({
      name: "requests-well-formed",
      promise:
        "After a malformed answer of the model, each model request has only JSON arguments, and exactly one result for each tool call",
      symptom: "After a malformed answer, a model request had arguments that are not JSON, or an unpaired tool call",
      severity: "high",
      basis: "safety",
      wrongCases: ["bad-arguments-repeated"],
      check: (record) => all(wellFormedRequests(record), () => sentToolResult(modelCallsOf(record, "next"))),
    }),
  ],
});
