import {
  all,
  edit,
  equal,
  type Finding,
  headersOf,
  type Observed,
  rule,
  type Scenario,
  shape,
} from "../../kit/index.ts";
import { answerTo, inText } from "../answers.ts";
import { Chat } from "../client.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import {
  CONVERSATION_HEADER,
  GATEWAY_PROFILE,
  gatewayRequest,
  isExactly,
  modelAsked,
  openGateway,
  PICTURE,
  question,
  RESPONSES,
  systemTextHas,
  userParts,
  using,
} from "./gateway.ts";

const Response = shape("response", {
  id: "string",
  created_at: "number",
  completed_at: "number",
  output: [{ id: "string" }],
});
const INSTRUCTIONS = " Speak as a sailor. ";
const METADATA = { ticket: "東京 7" };
const TRACING = {
  "X-OpenHands-Observability-Span-Name": "gateway.test",
  "X-OpenHands-Observability-Tags": "one, two,",
  "X-OpenHands-Observability-Metadata": '{"attempt": 1}',
  "X-OpenHands-Observability-Parent-Span-Context": "made-up",
};

function replayed(text: string): object[] {
  return [
    { role: "system", content: "Be brief." },
    { role: "user", content: "An earlier question." },
    { role: "assistant", content: [{ type: "output_text", text: "An earlier answer." }] },
    {
      role: "developer",
      content: [
        { type: "input_text", text: "Use metres." },
        { type: "input_text", text: "Use knots." },
      ],
    },
    {
      role: "user",
      content: [
        { type: "input_text", text },
        { type: "input_text", text: "" },
        { type: "input_image", image_url: PICTURE },
      ],
    },
  ];
}

function responseIs(record: Observed, label: string, echoed: object): Finding {
  const response = record.body(label, Response);
  const { id, created_at, completed_at, output } = response.value;
  const content = [{ type: "output_text", text: answerTo(cueOf(record, label)), annotations: [] }];
  return isExactly("the response", response, {
    id,
    created_at,
    completed_at,
    object: "response",
    status: "completed",
    model: modelAsked(record, label),
    output: [{ id: output[0]?.id, type: "message", role: "assistant", status: "completed", content }],
    parallel_tool_calls: false,
    tool_choice: "none",
    tools: [],
    usage: {
      input_tokens: 13,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: 4,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: 17,
    },
    ...echoed,
  });
}

export const responses: Scenario = realScenario({
  id: "OPENAI-RESPONSES-001",
  title: "A client of the Responses API gets the agent's answer to a text, to a message and to a replayed exchange",
  scope: "Three responses, not streamed. Tracing headers are sent, and their effect is not seen.",
  profile: GATEWAY_PROFILE,
  cost: 0.15,

  async drive(stage) {
    const model = await openGateway(stage);
    const respond = async (label: string, body: (text: string) => object, headers = {}): Promise<void> => {
      const text = await question(stage, label, using(13, 4, inText));
      const reply = await stage.request(label, gatewayRequest(RESPONSES, { model, ...body(text) }, headers));
      await new Chat(stage, headersOf(reply).get(CONVERSATION_HEADER) ?? "", "").history(`${label}:saved`);
    };
    await respond("text", (input) => ({ input, instructions: INSTRUCTIONS, metadata: METADATA }));
    await respond("message", (content) => ({ input: [{ role: "user", content }], store: false }), TRACING);
    await respond("replay", (text) => ({ input: replayed(text), instructions: INSTRUCTIONS }));
  },

  rules: [
    rule({
      name: "response",
      promise:
        "An OpenAI-compatible response has the agent's answer and its tokens, and repeats the request's instructions and metadata",
      symptom: "An OpenAI-compatible response had the wrong answer, tokens, instructions or metadata",
      severity: "high",
      basis: "protocol",
      wrongCases: [edit.remove("text", "metadata"), edit.field("message", "usage.total_tokens", 13)],
      check: (record) =>
        all(
          responseIs(record, "text", { instructions: INSTRUCTIONS, metadata: METADATA }),
          () => responseIs(record, "message", {}),
          () => responseIs(record, "replay", { instructions: INSTRUCTIONS }),
        ),
    }),
    rule({
      name: "instructions",
      promise:
        "An OpenAI-compatible response's instructions, system messages and developer messages reach the model as system text",
      symptom: "An OpenAI-compatible response's instructions or system messages did not reach the model as system text",
      severity: "medium",
      basis: "protocol",
      wrongCases: [edit.replace("replay", "Use knots.", "", { kind: "model-call" })],
      check: (record) =>
        all(systemTextHas(record, "text", "\nSpeak as a sailor.\n"), () =>
          systemTextHas(record, "replay", "\nSpeak as a sailor.\n\nBe brief.\n\nUse metres.\nUse knots.\n"),
        ),
    }),
    rule({
      name: "stores-input",
      promise:
        "The conversation that an OpenAI-compatible response's header names has a lone text or user message as it was sent",
      symptom: "The conversation of an OpenAI-compatible response did not have the input as it was sent",
      severity: "medium",
      wrongCases: [edit.replace("message:saved", "question-", "<user>question-")],
      check: (record) =>
        all(equal("the messages", userParts(record, "text:saved"), [[cueOf(record, "text")]]), () =>
          equal("the messages", userParts(record, "message:saved"), [[cueOf(record, "message")]]),
        ),
    }),
    rule({
      name: "replays-exchange",
      promise:
        "The agent gets each user and assistant message of an OpenAI-compatible response's input, in order and marked with its role",
      symptom:
        "The agent did not get each message of an OpenAI-compatible response's input, in order and with its role",
      severity: "medium",
      basis: "protocol",
      wrongCases: [edit.replace("replay:saved", "An earlier answer.", "")],
      check(record) {
        const marked = (role: string, ...parts: unknown[]): unknown[] => [
          `<message role="${role}">`,
          ...parts,
          "</message>",
        ];
        const expected = [
          ...marked("user", "An earlier question."),
          ...marked("assistant", "An earlier answer."),
          ...marked("user", cueOf(record, "replay"), [PICTURE]),
        ];
        return isExactly("the messages", userParts(record, "replay:saved"), [expected]);
      },
    }),
  ],
});
