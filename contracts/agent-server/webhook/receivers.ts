/** The receivers that the profile "webhooks" names, and what they have got. */
import {
  type Observed,
  type PeerRequest,
  type ReceiverReply,
  type RunningPeer,
  type Seen,
  type Stage,
  schema,
  shape,
  type TypeOf,
  type Visit,
} from "../../kit/index.ts";
import type { Chat } from "../client.ts";
import { Conversation, Event } from "../schemas.ts";

/**
 * - `single` gets each event by itself, has a header of its own, and is tried three times.
 * - `batched` gets batches of the default size, and no timer sends the rest.
 * - `timed` gets what a timer sends, in requests of limited size. It is tried again only after 5 s.
 * - `bounded` has a queue that is too short to fill a batch, so it gets events only when a conversation is closed.
 */
export const WEBHOOKS = ["single", "batched", "timed", "bounded"] as const;
export type ReceiverName = (typeof WEBHOOKS)[number] | "telemetry";
export type Receivers = Readonly<Record<ReceiverName, RunningPeer>>;

export const SINGLE_ATTEMPTS = 3;
export const DEFAULT_ATTEMPTS = 4;
export const DEFAULT_BATCH_SIZE = 5;
export const TIMED_BATCH_BYTES = 10_000;
export const BOUNDED_QUEUE_SIZE = 3;
export const NOTICES_PATH = "/hooks/conversations";

const Batch = schema<unknown[]>("batch of events", { type: "array", minItems: 1 });
export const Notice = shape("notice of a conversation", {
  id: "string",
  execution_status: "string",
  "title?": "any",
});
export type Notice = TypeOf<typeof Notice>;

/** Starts a receiver, or gives it new answers. The first start gives the peer that has seen every request. */
export function receiver(
  stage: Stage,
  name: ReceiverName,
  replies: ReceiverReply[] = [],
  otherwise: ReceiverReply = {},
): Promise<RunningPeer> {
  return stage.peer(name, { kind: "receiver", replies, otherwise }, `webhook-${name}`);
}

export async function startReceivers(stage: Stage): Promise<Receivers> {
  return {
    single: await receiver(stage, "single"),
    batched: await receiver(stage, "batched"),
    timed: await receiver(stage, "timed"),
    bounded: await receiver(stage, "bounded"),
    telemetry: await receiver(stage, "telemetry"),
  };
}

export function eventsPath(conversationId: string): string {
  return `/hooks/events/${conversationId.replaceAll("-", "")}`;
}

/** Waits for the `count`th request that matches. The scenario goes on either way, and a rule judges an absence. */
export async function allowRequests(
  peer: RunningPeer,
  count: number,
  matches: (request: PeerRequest) => boolean,
): Promise<void> {
  let seen = 0;
  await peer.allow((request) => {
    if (matches(request)) seen += 1;
    return seen === count;
  });
}

export function allowText(peer: RunningPeer, text: string, count = 1): Promise<void> {
  return allowRequests(peer, count, ({ body }) => body.includes(text));
}

/** A message brings other events with it. Waits for the last of them, after which the receiver has nothing to come. */
export async function allowHistory(peer: RunningPeer, chat: Chat, label: string): Promise<void> {
  const last = (await chat.history(label)).at(-1);
  if (last) await allowText(peer, last.id);
}

/** A notice is sent in the background, so the next step waits for it, and cannot overtake it. */
export async function allowNotices(receivers: Receivers, chat: Chat, count: number): Promise<void> {
  for (const name of WEBHOOKS) {
    await allowRequests(receivers[name], count, ({ path, body }) => isNoticeOf(chat, path, body));
  }
}

function isNoticeOf(chat: Chat, path: string, body: string): boolean {
  return path === NOTICES_PATH && new RegExp(`"id":\\s*"${chat.id}"`).test(body);
}

/** The id of the conversation that was created under this name. */
export function idOf(record: Observed, name: string): string {
  return record.body(`${name}:create`, Conversation).value.id;
}

export interface Delivery {
  readonly events: readonly Event[];
  readonly visit: Visit;
  readonly at: number;
}

/** The requests with a conversation's events that a receiver got, whatever it answered. */
export function deliveries(record: Observed, name: ReceiverName, conversation: string): Delivery[] {
  const path = eventsPath(idOf(record, conversation));
  const visits = record.visits(name).filter(({ value }) => value.path === path);
  return visits.map(({ value: visit, at }) => {
    const items = record.parse(visit.body, Batch, at).value;
    return { visit, at, events: items.map((item) => record.parse(JSON.stringify(item), Event, at).value) };
  });
}

/** The notices of a conversation that a receiver got, whatever it answered. */
export function notices(record: Observed, name: ReceiverName, conversation: string): Seen<Notice>[] {
  const id = idOf(record, conversation);
  const visits = record.visits(name).filter(({ value }) => value.path === NOTICES_PATH);
  return visits.map(({ value, at }) => record.parse(value.body, Notice, at)).filter(({ value }) => value.id === id);
}
