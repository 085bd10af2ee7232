/** One form of a request to the model, whichever API carried it. */
import type { ModelApi, ModelCall } from "../../evidence-schema/provider.ts";
import { parse, schema, type Validate } from "./schema.ts";

export interface ModelToolCall {
  readonly id: string;
  readonly name: string;
  /** As text, which a faulty server may not have written as JSON. */
  readonly arguments: string;
}

/** `text` is the message's text parts, joined by line breaks. Images and reasoning are left out. */
export type ModelMessage =
  | { readonly role: "user"; readonly text: string }
  | { readonly role: "assistant"; readonly text: string; readonly toolCalls: readonly ModelToolCall[] }
  | { readonly role: "tool"; readonly text: string; readonly toolCallId: string };

export interface ModelRequest {
  readonly api: ModelApi;
  readonly model: string;
  /** All system and developer texts, joined by line breaks. */
  readonly system: string;
  readonly messages: readonly ModelMessage[];
  /** The names of the tools that the model is offered. A tool that is built into the API is named by its type. */
  readonly tools: readonly string[];
  readonly stream: boolean;
}

// The schemas ask only for what is read here, so that a part of an API which the kit does not know fails no rule.

const STRING = { type: "string" };

function object(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: "object", required: Object.keys(required), properties: { ...required, ...optional } };
}

/** A list of objects, or one of the other JSON types. */
function listOf(items: object, ...otherTypes: string[]): object {
  return { type: ["array", ...otherTypes], items };
}

/** A value that fits `condition` must fit `consequence` too. */
function implies(condition: object, consequence: object): object {
  return { anyOf: [consequence, { not: condition }] };
}

/** An object whose `field` has this value must fit `consequence`. */
function where(field: string, value: string, consequence: object): object {
  return implies(object({ [field]: { const: value } }), consequence);
}

type Text = string | null | undefined | readonly { readonly text?: string }[];
const TEXT_PART = object({}, { text: STRING });
const TEXT_OR_PARTS = listOf(TEXT_PART, "string", "null");

function textOf(content: Text): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap(({ text }) => text ?? []).join("\n");
}

interface Common {
  readonly model: string;
  readonly stream?: boolean | null;
  readonly tools?: readonly { type?: string; name?: string; function?: Named; custom?: Named }[] | null;
}
interface Named {
  readonly name: string;
}
const NAMED = object({ name: STRING });
const COMMON = {
  stream: { type: ["boolean", "null"] },
  tools: listOf(object({}, { name: STRING, function: NAMED, custom: NAMED }), "null"),
};

/** A message before the system texts are taken out. */
type Message = ModelMessage | { readonly role: "system"; readonly text: string };
type Role = "system" | "developer" | "user" | "assistant";
const ROLES = ["system", "developer", "user", "assistant"];

function said(role: Role, text: string, toolCalls: readonly ModelToolCall[] = []): Message {
  if (role === "assistant") return { role, text, toolCalls };
  return { role: role === "user" ? "user" : "system", text };
}

function requestOf(api: ModelApi, { model, stream, tools }: Common, all: readonly Message[]): ModelRequest {
  const systemTexts = all.filter(({ role, text }) => role === "system" && text !== "").map(({ text }) => text);
  return {
    api,
    model,
    system: systemTexts.join("\n"),
    messages: all.filter((message) => message.role !== "system"),
    tools: (tools ?? []).map((tool) => tool.function?.name ?? tool.custom?.name ?? tool.name ?? tool.type ?? ""),
    stream: stream === true,
  };
}

// OpenAI's chat completions.

type ChatMessage =
  | { role: "tool"; content?: Text; tool_call_id: string }
  | { role: "function"; content?: Text; name: string }
  | { role: Role; content?: Text; tool_calls?: { id: string; function?: Named & { arguments: string } }[] | null };

const CHAT_TOOL_CALL = object({ id: STRING }, { function: object({ name: STRING, arguments: STRING }) });
const CHAT_MESSAGE = {
  allOf: [
    object(
      { role: { enum: [...ROLES, "tool", "function"] } },
      { content: TEXT_OR_PARTS, tool_calls: listOf(CHAT_TOOL_CALL, "null") },
    ),
    where("role", "tool", object({ tool_call_id: STRING })),
    where("role", "function", NAMED),
  ],
};
const ChatRequest = schema<Common & { messages: ChatMessage[] }>(
  "chat completions request",
  object({ model: STRING, messages: listOf(CHAT_MESSAGE) }, COMMON),
);

function fromChatMessage(message: ChatMessage): Message {
  const text = textOf(message.content);
  if (message.role === "tool") return { role: "tool", text, toolCallId: message.tool_call_id };
  // The older form of a tool's result has a name in place of an id.
  if (message.role === "function") return { role: "tool", text, toolCallId: message.name };
  const toolCalls = (message.tool_calls ?? []).flatMap(({ id, function: called }) =>
    called ? { id, name: called.name, arguments: called.arguments } : [],
  );
  return said(message.role, text, toolCalls);
}

// OpenAI's Responses API.

type Item =
  | { type?: "message"; role?: Role; content?: Text }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: Text };

const ITEM = {
  allOf: [
    object({}, { role: { enum: ROLES } }),
    implies(object({ role: STRING }), object({}, { content: TEXT_OR_PARTS })),
    where("type", "function_call", object({ call_id: STRING, name: STRING, arguments: STRING })),
    where("type", "function_call_output", object({ call_id: STRING, output: TEXT_OR_PARTS })),
  ],
};
const ResponsesRequest = schema<Common & { instructions?: Text; input: string | Item[] }>(
  "Responses request",
  object({ model: STRING, input: listOf(ITEM, "string") }, { ...COMMON, instructions: TEXT_OR_PARTS }),
);

/** Each tool call is an item of its own. It joins the assistant's message before it, as in the other APIs. */
function fromItems(input: string | readonly Item[]): Message[] {
  if (typeof input === "string") return [said("user", input)];
  const messages: Message[] = [];
  for (const item of input) {
    if (item.type === "function_call") {
      const toolCall = { id: item.call_id, name: item.name, arguments: item.arguments };
      const last = messages.at(-1);
      if (last?.role === "assistant") messages.splice(-1, 1, { ...last, toolCalls: [...last.toolCalls, toolCall] });
      else messages.push(said("assistant", "", [toolCall]));
    } else if (item.type === "function_call_output") {
      messages.push({ role: "tool", text: textOf(item.output), toolCallId: item.call_id });
    } else if (item.role !== undefined) {
      messages.push(said(item.role, textOf(item.content)));
    }
  }
  return messages;
}

// Anthropic's Messages API.

type Block =
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: unknown }
  | { type: "tool_result"; tool_use_id: string; content?: Text };
interface Turn {
  readonly role: Role;
  readonly content: string | readonly Block[];
}

const BLOCK = {
  allOf: [
    object({ type: STRING }),
    where("type", "text", object({ text: STRING })),
    where("type", "tool_use", object({ id: STRING, name: STRING, input: {} })),
    where("type", "tool_result", object({ tool_use_id: STRING }, { content: TEXT_OR_PARTS })),
  ],
};
const TURN = object({ role: { enum: ROLES }, content: listOf(BLOCK, "string") });
const MessagesRequest = schema<Common & { system?: Text; messages: Turn[] }>(
  "Messages request",
  object({ model: STRING, messages: listOf(TURN) }, { ...COMMON, system: TEXT_OR_PARTS }),
);

/** The results of tools are blocks of the user's message. Each becomes a message of its own, as in the other APIs. */
function fromTurn({ role, content }: Turn): Message[] {
  if (typeof content === "string") return [said(role, content)];
  const results = content
    .filter((block) => block.type === "tool_result")
    .map((block): Message => ({ role: "tool", text: textOf(block.content), toolCallId: block.tool_use_id }));
  const hasOnlyResults = results.length > 0 && results.length === content.length;
  if (hasOnlyResults) return results;
  const toolCalls = content
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) }));
  const text = textOf(content.filter((block) => block.type === "text"));
  return [...results, said(role, text, toolCalls)];
}

/** Reads the call that the entry `at` shows. A request that its API would not take is the candidate's failure. */
export function readModelRequest(validate: Validate, call: ModelCall, at: number): ModelRequest {
  const api = call.api ?? "chat-completions";
  switch (api) {
    case "chat-completions": {
      const body = parse(validate, ChatRequest, call.request, at);
      return requestOf(api, body, body.messages.map(fromChatMessage));
    }
    case "responses": {
      const body = parse(validate, ResponsesRequest, call.request, at);
      return requestOf(api, body, [said("system", textOf(body.instructions)), ...fromItems(body.input)]);
    }
    case "messages": {
      const body = parse(validate, MessagesRequest, call.request, at);
      return requestOf(api, body, [said("system", textOf(body.system)), ...body.messages.flatMap(fromTurn)]);
    }
  }
}
