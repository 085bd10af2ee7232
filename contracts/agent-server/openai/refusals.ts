import {
  all,
  each,
  edit,
  type Finding,
  type HttpRequest,
  type Observed,
  proof,
  rule,
  type Scenario,
} from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { get, post } from "../client.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import {
  CHAT,
  CONVERSATION_HEADER,
  futureChat,
  GATEWAY_PROFILE,
  gatewayRequest,
  openGateway,
  question,
  RESPONSES,
} from "./gateway.ts";

/** What makes a good request bad, and the status that it then gets. */
interface Case {
  readonly label: string;
  readonly status: number;
  readonly body?: object;
  readonly headers?: Record<string, string>;
}

const TOO_LONG = "x".repeat(32_769);
const TRACING = "X-OpenHands-Observability";

function user(content: unknown): object {
  return { role: "user", content };
}

const ON_BOTH: readonly Case[] = [
  { label: "foreign model", status: 404, body: { model: "gpt-4o" } },
  { label: "only the prefix", status: 404, body: { model: "openhands_" } },
  { label: "missing profile", status: 404, body: { model: "openhands_missing" } },
  { label: "path as profile", status: 400, body: { model: "openhands_../settings" } },
  { label: "no model", status: 422, body: { model: null } },
  { label: "bad span name", status: 422, headers: { [`${TRACING}-Span-Name`]: "two words" } },
  { label: "metadata not JSON", status: 422, headers: { [`${TRACING}-Metadata`]: "{" } },
  { label: "metadata a list", status: 422, headers: { [`${TRACING}-Metadata`]: "[1]" } },
  { label: "wrong bearer token", status: 401, headers: { Authorization: "Bearer {{session-key}}-wrong" } },
  { label: "key in another scheme", status: 401, headers: { Authorization: "Basic {{session-key}}" } },
];

const ON_CHAT: readonly Case[] = [
  ...ON_BOTH,
  { label: "no messages", status: 400, body: { messages: [] } },
  { label: "no user", status: 400, body: { messages: [{ role: "assistant", content: "Hello" }] } },
  { label: "unknown role", status: 422, body: { messages: [{ role: "robot", content: "Hello" }] } },
  { label: "audio", status: 400, body: { messages: [user([{ type: "input_audio" }])] } },
  { label: "picture with no address", status: 400, body: { messages: [user([{ type: "image_url" }])] } },
  {
    label: "long system text",
    status: 400,
    body: { messages: [{ role: "system", content: TOO_LONG }, user("Hello")] },
  },
  { label: "streamed missing profile", status: 404, body: { model: "openhands_missing", stream: true } },
  { label: "bad conversation id", status: 422, headers: { [CONVERSATION_HEADER]: "seven" } },
];

const ON_RESPONSES: readonly Case[] = [
  ...ON_BOTH,
  { label: "stream", status: 400, body: { stream: true } },
  { label: "store", status: 400, body: { store: true } },
  { label: "previous response", status: 400, body: { previous_response_id: "resp_1" } },
  { label: "empty input", status: 400, body: { input: "" } },
  { label: "no user", status: 400, body: { input: [{ role: "assistant", content: "Hello" }] } },
  { label: "file", status: 400, body: { input: [user([{ type: "input_file" }])] } },
  { label: "picture with no address", status: 400, body: { input: [user([{ type: "input_image" }])] } },
  { label: "long instructions", status: 400, body: { instructions: TOO_LONG } },
];

function areRefused(record: Observed, route: string, cases: readonly Case[]): Finding {
  const refused = each(cases, ({ label, status }) => httpStatusIs(record, `${route}: ${label}`, status));
  return all(refused, () => isServed(record, route));
}

function isServed(record: Observed, route: string): Finding {
  return proof(`an answer to a good request for ${route}`, wasServed(record, `good ${route}`, "answer-"));
}

export const refusals: Scenario = realScenario({
  id: "OPENAI-REFUSE-001",
  title: "The OpenAI-compatible routes refuse a bad request, and run nothing for it",
  scope: "Requests that each differ from a good one in one way.",
  profile: GATEWAY_PROFILE,

  async drive(stage) {
    const model = await openGateway(stage);
    const unborn = futureChat(stage, "unborn");
    const refused = await question(stage, "refused");
    const send = async (route: string, cases: readonly Case[], request: (bad: Case) => HttpRequest): Promise<void> => {
      for (const bad of cases) await stage.request(`${route}: ${bad.label}`, request(bad));
    };
    await send("chat", ON_CHAT, ({ body, headers }) =>
      gatewayRequest(
        CHAT,
        { model, messages: [user(refused)], ...body },
        { [CONVERSATION_HEADER]: unborn.id, ...headers },
      ),
    );
    await send("responses", ON_RESPONSES, ({ body, headers }) =>
      gatewayRequest(RESPONSES, { model, input: refused, ...body }, headers),
    );
    await stage.request("unborn", get(unborn.path));

    // The key is good in the server's own header too, and so is the server's second key.
    const messages = [user(await question(stage, "good chat", inText))];
    await stage.request("good chat", post(CHAT, { model, messages }));
    const input = await question(stage, "good responses", inText);
    const secondKey = { Authorization: "Bearer {{session-key}}-second" };
    await stage.request("good responses", gatewayRequest(RESPONSES, { model, input }, secondKey));
  },

  rules: [
    rule({
      name: "chat-refuses",
      promise: "A chat completion with an unknown model gets 404, with a wrong key 401, and with bad input 400 or 422",
      symptom: "A chat completion with an unknown model, a wrong key or bad input got the wrong status",
      severity: "low",
      wrongCases: [edit.status("chat: audio", 200), edit.status("chat: path as profile", 500)],
      check: (record) => areRefused(record, "chat", ON_CHAT),
    }),
    rule({
      name: "responses-refuses",
      promise: "A request for a response that is bad, or needs streaming or storage, is refused with its own 4xx",
      symptom: "A bad or unsupported request to the OpenAI-compatible Responses route did not get the right 4xx",
      severity: "low",
      wrongCases: [edit.status("responses: store", 200)],
      check: (record) => areRefused(record, "responses", ON_RESPONSES),
    }),
    rule({
      name: "both-forms-of-key",
      promise: "The OpenAI-compatible routes accept a key in the server's own header, and any key as a bearer token",
      symptom: "An OpenAI-compatible route refused a valid key in the server's header or as a bearer token",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("good chat", 401), edit.status("good responses", 401)],
      check: (record) =>
        each(["chat", "responses"], (route) =>
          all(httpStatusIs(record, `good ${route}`, 200), isServed(record, route)),
        ),
    }),
    rule({
      name: "refusal-runs-nothing",
      promise: "A refused request to the OpenAI-compatible routes creates no conversation, and calls no model",
      symptom: "A refused request to an OpenAI-compatible route created a conversation or called the model",
      severity: "high",
      wrongCases: [edit.status("unborn", 200)],
      check: (record) =>
        all(
          httpStatusIs(record, "unborn", 404),
          () => modelCallCountIs(record, "refused", 0),
          () => isServed(record, "chat"),
        ),
    }),
  ],
});
