/** The server's OpenAI-compatible routes, the gateway, as steps on a stage and as checks of a record. */
import {
  all,
  broken,
  difference,
  equal,
  type Finding,
  HOLDS,
  type HttpRequest,
  type ModelRequest,
  type Observed,
  type Seen,
  type Stage,
  shape,
  unobserved,
} from "../../kit/index.ts";
import { type Answer, answerTo } from "../answers.ts";
import { httpStatusIs } from "../checks.ts";
import { Chat, get, model, post } from "../client.ts";
import { cueOf, history } from "../history.ts";
import { Anything } from "../schemas.ts";

/** The gateway launches the active agent profile, so these scenarios change what all conversations share. */
export const GATEWAY_PROFILE = "own-settings";
export const CHAT = "/v1/chat/completions";
export const RESPONSES = "/v1/responses";
export const CONVERSATION_HEADER = "X-OpenHands-ServerConversation-ID";
export const PICTURE = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAA=";

const AgentProfile = shape("agent profile", { profile: { id: "string" } });
const Asked = shape("request to the gateway", { model: "string" });
export const Completion = shape("chat completion", {
  id: "string",
  created: "integer",
  choices: [{ message: { content: "string" } }],
  usage: "any",
});

/** Stores a profile for a scripted model. Gives the name by which the gateway offers it. */
export async function saveModel(stage: Stage, name: string): Promise<string> {
  const profile = `${name}-${stage.nonce(`profile/${name}`)}`;
  const llm = await model(stage, name, { capability_overrides: { supports_vision: true } });
  await stage.json(`${name}:save`, post(`/api/profiles/${profile}`, { llm }), 201, Anything);
  return `openhands_${profile}`;
}

/**
 * Activates an agent with no tools, which starts quickly, and gives a model's name.
 * Scenarios that run side by side activate equal agents. The agent's own model does not exist: the request names one.
 */
export async function openGateway(stage: Stage, agent: object = {}): Promise<string> {
  const path = `/api/agent-profiles/agent-${stage.nonce("agent")}`;
  await stage.json(
    "agent:save",
    post(path, { llm_profile_ref: "unused", tools: [], mcp_server_refs: [], ...agent }),
    201,
    Anything,
  );
  const { id } = (await stage.json("agent:read", get(path), 200, AgentProfile)).value.profile;
  await stage.json("agent:activate", post(`/api/agent-profiles/${id}/activate`), 200, Anything);
  return saveModel(stage, "gateway");
}

/** Scripts the model's answers to a question, and gives the question. */
export function question(stage: Stage, label: string, ...answers: Answer[]): Promise<string> {
  return new Chat(stage, "", "").script(label, ...answers);
}

export function using(input: number, output: number, answer: Answer): Answer {
  return (text) => ({ ...answer(text), usage: { input, output } });
}

/** A request as an OpenAI client sends it, with the key as a bearer token. */
export function gatewayRequest(path: string, json: object, headers: Record<string, string> = {}): HttpRequest {
  return { method: "POST", path, json, headers: { Authorization: "Bearer {{session-key}}", ...headers } };
}

/** One question in this conversation, which the gateway creates if need be. */
export function askIn(chat: Chat, modelName: string, content: string): HttpRequest {
  const body = { model: modelName, messages: [{ role: "user", content }] };
  return gatewayRequest(CHAT, body, { [CONVERSATION_HEADER]: chat.id });
}

/** A conversation that does not exist yet. The gateway's conversations work in the server's default workspace. */
export function futureChat(stage: Stage, name: string): Chat {
  const digits = stage.nonce(`id/${name}`) + stage.nonce(`more of id/${name}`);
  const id = digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return new Chat(stage, id, "{{data}}/project");
}

export function modelAsked(record: Observed, label: string): string {
  const { body, seq } = record.labelled("request", label)[0] ?? unobserved(`the request "${label}"`);
  return record.parse(body, Asked, seq).value.model;
}

export function tokens(input: number, output: number): object {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

export function isExactly(what: string, { value, at }: Seen<unknown>, expected: unknown): Finding {
  const differs = difference(expected, value);
  return differs ? broken(`in ${what} ${differs.path} ${differs.expected}`, differs.found, at) : HOLDS;
}

/** The completion under this label has the model's answer to the question with that label. */
export function hasOwnAnswer(record: Observed, label: string): Finding {
  return all(httpStatusIs(record, label, 200), () => {
    const { value, at } = record.body(label, Completion);
    const texts = value.choices.map(({ message }) => message.content);
    return equal(`to "${label}" the answer`, { value: texts, at }, [answerTo(cueOf(record, label))]);
  });
}

export function firstModelRequest(record: Observed, label: string): Seen<ModelRequest> {
  const call = record.modelCalls().find(({ value }) => value.cue === cueOf(record, label));
  return record.modelRequest(call ?? unobserved(`a model call for "${label}"`));
}

export function systemTextHas(record: Observed, label: string, text: string): Finding {
  const { value, at } = firstModelRequest(record, label);
  const count = value.system.split(text).length - 1;
  return count === 1 ? HOLDS : broken(`${JSON.stringify(text)} once in the system text`, `it ${count} times`, at);
}

/** Each user's message in a history, as a list of its texts and its pictures' addresses. */
export function userParts(record: Observed, label: string): Seen<unknown[][]> {
  const { events, end } = history(record, label);
  const messages = events.filter(({ event }) => event.kind === "MessageEvent" && event.source === "user");
  const partsOf = (content: readonly { text?: string; image_urls?: unknown }[] = []): unknown[] =>
    content.map((part) => part.text ?? part.image_urls);
  return { value: messages.map(({ event }) => partsOf(event.llm_message?.content)), at: end };
}
