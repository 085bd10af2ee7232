/**
 * Models that answer from one script, with their name as its cue.
 * A condenser quotes the user's messages, so a cue in a message would hand the condenser the agent's replies.
 */
import type { ModelReply, Stage } from "../../kit/index.ts";
import type { Chat } from "../client.ts";
import { Success } from "../schemas.ts";

export interface ScriptedModel {
  readonly cue: string;
  /** The settings for the server. The usage id is the model's label. */
  readonly llm: object;
}

export async function scriptedModel(
  stage: Stage,
  label: string,
  replies: ModelReply[],
  options: { otherwise?: ModelReply } = {},
): Promise<ScriptedModel> {
  const cue = `scripted-${stage.nonce(`script/${label}`)}`;
  await stage.script(label, cue, replies, options);
  const route = { base_url: "{{provider-url}}/v1", api_key: "{{provider-key}}" };
  return { cue, llm: { model: `openai/${cue}`, ...route, usage_id: label, num_retries: 0 } };
}

export function text(content: string): ModelReply {
  return { kind: "text", text: content };
}

/** One answer, with a call of `think` for each thought. */
export function thoughts(first: string, ...rest: string[]): ModelReply {
  const call = (thought: string): { name: string; arguments: string } => ({
    name: "think",
    arguments: JSON.stringify({ thought }),
  });
  return { kind: "tool", ...call(first), more: rest.map(call) };
}

/** Posts the label as the user's message, and waits for the end of a run that calls this model `calls` times. */
export async function say(stage: Stage, chat: Chat, label: string, { cue }: ScriptedModel, calls = 1): Promise<void> {
  const earlierCalls = stage.modelCalls(cue).length;
  await stage.json(label, chat.messageRequest(label, true), 200, Success);
  await chat.settle(label, cue, { calls: earlierCalls + calls });
}

/** Stores each text as a message of the user, and starts no run. */
export async function store(stage: Stage, chat: Chat, texts: readonly string[]): Promise<void> {
  for (const content of texts) await stage.json("store", chat.messageRequest(content, false), 200, Success);
}

export function summarizing(llm: object, more: object = {}): object {
  return { kind: "LLMSummarizingCondenser", llm, max_size: 100, keep_first: 2, ...more };
}
