import { all, each, type Scenario } from "../../kit/index.ts";
import { type Answer, always, failing, inText, thinking } from "../answers.ts";
import { Chat, RETRYING } from "../client.ts";
import { cueOf } from "../history.ts";
import {
  callsAre,
  callsOf,
  carries,
  chatScenario,
  completesTurn,
  eventsAre,
  required,
  sentToolResult,
  statusIs,
  wellFormedRequests,
} from "../rules.ts";

const raw = (body: string | null): Answer => always({ kind: "raw", body });

const FAILURES: Record<string, Answer> = {
  ...Object.fromEntries([400, 401, 404, 429, 500].map((status) => [`status ${status}`, failing(status)])),
  "a dropped connection": raw(null),
  "a page of HTML": raw("<html>Bad gateway</html>"),
  "no choices": raw('{"id":"x","object":"chat.completion","created":1,"model":"m","choices":[]}'),
};

export const errors: Scenario = chatScenario({
  id: "PROVIDER-ERROR-001",
  title: "A provider's failure ends in a true status and a usable conversation",
  scope: "Five statuses, a dropped connection, HTML and an answer with no choices, each with no retry left.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    for (const [name, failure] of Object.entries(FAILURES)) {
      await chat.tryTurn(name, failure, failure, failure);
      await chat.tryTurn(`after ${name}`, inText);
    }
    await chat.history("saved");
  },
  rules: [
    required(
      "says-error",
      "docs",
      "The status is error, and the history has one error event",
      ["error-says-finished", "error-not-recorded"],
      (record) =>
        all(
          each(Object.keys(FAILURES), (name) => statusIs(record, name, "error")),
          eventsAre(record, "saved", "ConversationErrorEvent", Object.keys(FAILURES).length),
        ),
    ),
    required(
      "goes-on",
      "docs",
      "The next turn finishes, and carries the question that failed",
      ["error-drops-question"],
      (record) =>
        each(Object.keys(FAILURES), (name) =>
          all(completesTurn(record, `after ${name}`), carries(record, `after ${name}`, cueOf(record, name))),
        ),
    ),
  ],
});

const PASSING: Record<string, Answer> = { "503": failing(503), "429": failing(429), "a drop": raw(null) };

export const retries: Scenario = chatScenario({
  id: "PROVIDER-RETRY-001",
  title: "A passing failure is retried, and within the limit",
  scope: "Three attempts: 503, 429 and a dropped connection that pass; 503 that lasts; and 400.",
  async drive(stage) {
    const chat = await Chat.start(stage, { llm: RETRYING });
    for (const [name, failure] of Object.entries(PASSING)) await chat.tryTurn(name, failure, inText, inText);
    await chat.tryTurn("400", failing(400), inText);
    await chat.tryTurn("between", inText);
    await chat.tryTurn("lasting", ...Array<Answer>(12).fill(failing(503)));
    await chat.history("saved");
  },
  rules: [
    required(
      "retries-once",
      "docs",
      "After one passing failure a second call is made, and its answer is stored once",
      ["never-retries"],
      (record) => each(Object.keys(PASSING), (name) => all(completesTurn(record, name), callsAre(record, name, 2))),
    ),
    required(
      "retries-are-bounded",
      "docs",
      "There are no more attempts than `num_retries`, and none after a 400",
      ["retries-too-often"],
      (record) => all(callsAre(record, "lasting", 3), statusIs(record, "lasting", "error"), callsAre(record, "400", 1)),
    ),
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

export const malformed: Scenario = chatScenario({
  id: "PROVIDER-MALFORMED-001",
  title: "A malformed answer does not spoil the conversation",
  scope: "Broken, mistyped and unknown tool calls, and an empty answer.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    for (const [name, answer] of Object.entries(MALFORMED)) await chat.tryTurn(name, answer, inText);
    await chat.tryTurn("next", thinking("hm"), inText);
    await chat.history("saved");
  },
  rules: [
    required("recovers", "docs", "The model is asked again, and the turn finishes", ["bad-call-ends-run"], (record) =>
      each([...Object.keys(MALFORMED), "next"], (name) => completesTurn(record, name)),
    ),
    required(
      "requests-well-formed",
      "safety",
      "In each later request, all arguments are JSON and each tool call has its one result",
      ["bad-arguments-repeated"],
      (record) => all(wellFormedRequests(record), () => sentToolResult(callsOf(record, "next"))),
    ),
  ],
});
