import { randomUUID } from "node:crypto";
import * as z from "zod";

export const Llm = z.object({
  model: z.string(),
  base_url: z.url(),
  api_key: z.string().optional(),
  stream: z.boolean().default(false),
  num_retries: z.int().default(0),
});
export type Llm = z.infer<typeof Llm>;

export const Usage = z.object({ prompt_tokens: z.int(), completion_tokens: z.int() });
export type Usage = z.infer<typeof Usage>;

const Secret = z.union([
  z.string(),
  z.object({ kind: z.literal("StaticSecret"), value: z.string() }).transform(({ value }) => value),
  z.object({ kind: z.literal("LookupSecret"), url: z.url() }),
]);
export const Secrets = z.record(z.string(), Secret);
export const Policy = z.object({ kind: z.enum(["NeverConfirm", "AlwaysConfirm", "ConfirmRisky"]) });
export const Labels = z.object({ title: z.string().optional(), tags: z.record(z.string(), z.string()).optional() });

export const Settings = Labels.extend({
  agent: z.object({
    llm: Llm,
    tools: z.array(z.object({ name: z.string() })).default([]),
    condenser: z.object({ llm: Llm }).nullish(),
  }),
  workspace: z.object({ working_dir: z.string() }),
  confirmation_policy: Policy.default({ kind: "NeverConfirm" }),
  secrets: Secrets.default({}),
  max_iterations: z.int().default(500),
  created_at: z.string().default(now),
});
export type Settings = z.infer<typeof Settings>;

export const Message = z.object({
  role: z.enum(["user", "assistant"]).default("user"),
  content: z.array(z.object({ type: z.literal("text"), text: z.string() })),
});
export type Message = z.infer<typeof Message>;

export const ToolCall = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
export type ToolCall = z.infer<typeof ToolCall>;

export const Event = z.looseObject({
  id: z.string(),
  timestamp: z.string(),
  source: z.string(),
  kind: z.string(),
  llm_message: Message.loose().optional(),
  tool_call: ToolCall.loose().optional(),
});
export type Event = z.infer<typeof Event>;

export const STATE_UPDATE = "ConversationStateUpdateEvent";

let lastMicroseconds = 0;

/** As the real server's: in microseconds, and with no zone. No two are the same. */
export function now(): string {
  lastMicroseconds = Math.max(lastMicroseconds + 1, Date.now() * 1000);
  const time = new Date(Math.floor(lastMicroseconds / 1000)).toISOString();
  return time.replace("Z", String(lastMicroseconds % 1000).padStart(3, "0"));
}

export function newEvent(kind: string, source: string, fields: object): Event {
  return { id: randomUUID(), timestamp: now(), source, ...fields, kind };
}

export function textMessage(role: Message["role"], text: string): Message {
  return { role, content: [{ type: "text", text }] };
}
