/**
 * What a client relies on in the server's replies and frames. These are pinned here, never read from the candidate.
 * The protocol tells clients to ignore unknown fields and frames, so the schemas admit them.
 */
import { type Schema, schema } from "../kit/index.ts";

const text = { type: "string" };
const name = { type: "string", minLength: 1 };
const uuid = { type: "string", pattern: "^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$" };
const whole = { type: "integer", minimum: 0 };
const cursor = { type: ["integer", "null"] };

function object(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: "object", required: Object.keys(required), properties: { ...required, ...optional } };
}

/** Applies `shape` to the objects whose `tag` has this value. */
function when(tag: string, value: string, shape: object): object {
  return { if: { not: object({ [tag]: { const: value } }) }, else: shape };
}

export interface Event {
  readonly id: string;
  readonly kind: string;
  readonly source: string;
  readonly timestamp: string;
  readonly llm_message?: { readonly content: readonly { readonly text?: string }[] };
  readonly [field: string]: unknown;
}

const message = object({ role: name, content: { type: "array", items: object({ type: name }, { text }) } });
const event = {
  ...object({ id: name, kind: name, source: name, timestamp: { type: "string", pattern: "^\\d{4}-\\d\\d-\\d\\dT" } }),
  allOf: [
    when("kind", "MessageEvent", object({ llm_message: message })),
    when("kind", "ActionEvent", object({ tool_name: name, tool_call_id: name })),
    when("kind", "ObservationEvent", object({ tool_call_id: name, action_id: name, observation: object({}) })),
    when("kind", "ConversationStateUpdateEvent", object({ key: name })),
  ],
};
export const Event: Schema<Event> = schema("event", event);

export interface Conversation {
  readonly id: string;
  readonly execution_status: string;
  readonly title?: string | null;
  readonly tags?: Readonly<Record<string, string>>;
  readonly confirmation_policy?: { readonly kind: string };
}
const conversation = object({ id: uuid, execution_status: name }, { confirmation_policy: object({ kind: name }) });
export const Conversation: Schema<Conversation> = schema("conversation", conversation);

export const Conversations: Schema<{ items: Conversation[]; next_page_id?: string | null }> = schema(
  "page of conversations",
  object({ items: { type: "array", items: conversation } }, { next_page_id: { type: ["string", "null"] } }),
);

export const Count: Schema<number> = schema("count", whole);
export const SideAnswer: Schema<{ response: string }> = schema("side answer", object({ response: text }));
export interface ShellOutput {
  readonly id?: string;
}
export const ShellOutput: Schema<ShellOutput> = schema("output of a command", object({}, { id: name }));
export const Anything: Schema<unknown> = schema("JSON value", {});

export interface ModelRequest {
  readonly model: string;
  readonly stream?: boolean;
  readonly messages: readonly {
    readonly role: string;
    readonly tool_call_id?: string;
    readonly tool_calls?: readonly { readonly id: string; readonly function: { readonly arguments: string } }[] | null;
  }[];
}
const toolCalls = { type: ["array", "null"], items: object({ id: name, function: object({ name, arguments: text }) }) };
export const ModelRequest: Schema<ModelRequest> = schema(
  "request to the model",
  object({ model: name, messages: { type: "array", items: object({ role: name }, { tool_calls: toolCalls }) } }),
);

export const Success: Schema<{ success: true }> = schema("acknowledgement", object({ success: { const: true } }));

export interface Page {
  readonly items: readonly Event[];
  readonly next_page_id?: string | null;
}
export const Page: Schema<Page> = schema(
  "page of events",
  object({ items: { type: "array", items: event } }, { next_page_id: { type: ["string", "null"] } }),
);

export type Sync = { readonly type: "sync"; readonly from_seq?: number | null; readonly through_seq?: number | null };
export type Durable = { readonly type: "durable"; readonly seq: number; readonly event: Event };
export type SocketError = { readonly type: "error"; readonly code: string; readonly detail: string };
export type Progress =
  | { readonly type: "item_started" | "item_aborted"; readonly item_id: string; readonly attempt: number }
  | {
      readonly type: "delta";
      readonly item_id: string;
      readonly attempt: number;
      readonly order: number;
      readonly content: string;
    };
/** `transient` stands for every type that these scenarios pass over. */
export type Frame = Sync | Durable | SocketError | Progress | { readonly type: "transient" };

export const Frame: Schema<Frame> = schema("session frame", {
  ...object({ type: name }),
  allOf: [
    when("type", "sync", object({}, { from_seq: cursor, through_seq: cursor })),
    when("type", "durable", object({ seq: whole, event })),
    when("type", "item_started", object({ item_id: name, attempt: whole })),
    when("type", "item_aborted", object({ item_id: name, attempt: whole })),
    when("type", "delta", object({ item_id: name, attempt: whole, order: whole, content: text })),
    when("type", "transient", object({ event })),
    when("type", "error", object({ code: name, detail: text })),
  ],
});
