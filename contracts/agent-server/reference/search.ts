/** Searches and counts, of events and of conversations. */
import * as z from "zod";
import { type Conversation, conversations } from "./conversation.ts";
import { faulty } from "./faults.ts";
import type { Event } from "./formats.ts";
import { unreadable } from "./store.ts";

export type Query = Record<string, string>;

const Time = z.iso.datetime({ local: true }).transform((time) => time.replace("Z", ""));
const Paging = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(100),
  page_id: z.string().optional(),
});

const EventFilter = z.object({
  kind: z.string().optional(),
  source: z.string().optional(),
  body: z.string().optional(),
  timestamp__gte: Time.optional(),
  timestamp__lt: Time.optional(),
  sort_order: z.enum(["TIMESTAMP", "TIMESTAMP_DESC"]).optional(),
});

const ConversationFilter = z.object({
  status: z.enum(["idle", "running", "paused", "waiting_for_confirmation", "finished", "error", "stuck"]).optional(),
  sort_order: z.enum(["CREATED_AT", "CREATED_AT_DESC"]).default("CREATED_AT_DESC"),
});

export function page<T extends { id: string }>(
  items: readonly T[],
  query: Query,
): { items: T[]; next_page_id: string | null } {
  const known = z.string().refine((id) => faulty("unknown-page-restarts") || items.some((item) => item.id === id));
  const { limit, page_id } = Paging.extend({ page_id: known.optional() }).parse(query);
  const cursor = items.findIndex(({ id }) => id === page_id);
  const skips = faulty("page-skips-event") && page_id !== undefined && "source" in query;
  const from = Math.max(cursor, 0) + (skips ? 1 : 0);
  const to = from + limit + Number(faulty("page-too-long"));
  const next = faulty("history-ends-early") ? undefined : items[to];
  return { items: items.slice(from, to), next_page_id: next?.id ?? null };
}

export function findEvents({ events }: Conversation, query: Query): Event[] {
  const {
    kind,
    source,
    body,
    timestamp__gte: from = "",
    timestamp__lt: to = "9",
    sort_order,
  } = EventFilter.parse(query);
  const fold = (text: string): string => (faulty("body-filter-minds-case") ? text : text.toLowerCase());
  if (faulty("surrogate-breaks-history") && /\\ud8/.test(JSON.stringify(events)))
    throw new Error("An event cannot be encoded.");
  const found = events.filter(
    (event) =>
      (kind ?? event.kind) === event.kind &&
      ((source ?? event.source) === event.source || faulty("filter-ignores-source")) &&
      (body === undefined || event.llm_message?.content.some(({ text }) => fold(text).includes(fold(body)))) &&
      event.timestamp >= from &&
      (event.timestamp < to || (event.timestamp === to && faulty("time-filter-inclusive"))),
  );
  return sort_order === "TIMESTAMP_DESC" ? found.slice(Number(faulty("descending-drops-first"))).reverse() : found;
}

export const deleted: Conversation[] = [];

export function findConversations(query: Query): Conversation[] {
  const { status, sort_order } = ConversationFilter.parse(query);
  if (faulty("damage-breaks-list") && unreadable.length > 0) throw new Error(`${unreadable[0]} cannot be read.`);
  const found = [...conversations.values(), ...(faulty("list-keeps-deleted") ? deleted : [])]
    .filter((each) => (status ?? each.status) === each.status || faulty("list-ignores-status"))
    .sort((a, b) => (a.settings.created_at < b.settings.created_at ? -1 : 1));
  return sort_order === "CREATED_AT" ? found : found.reverse();
}
