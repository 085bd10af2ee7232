import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { run } from "./agent.ts";
import { Conversation, Message, Settings } from "./conversation.ts";
import type { State } from "./state.ts";

type Reply = [status: number, body: unknown];

const NOT_FOUND: Reply = [404, { detail: "Not Found" }];
const Search = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(100),
  page_id: z.string().optional(),
});
const Posted = Message.extend({ run: z.boolean().default(false) });

function search({ events, faults }: Conversation, query: URLSearchParams): Reply {
  const { limit, page_id } = Search.parse(Object.fromEntries(query));
  const from = Math.max(
    0,
    events.findIndex(({ id }) => id === page_id),
  );
  const next = faults.has("history-ends-early") && from > 0 ? undefined : events[from + limit];
  return [200, { items: events.slice(from, from + limit), next_page_id: next?.id ?? null }];
}

async function route(state: State, request: IncomingMessage): Promise<Reply> {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://server");
  const call = `${request.method} ${pathname}`;
  if (call === "GET /ready") return [200, { status: "ready" }];
  if (request.headers["x-session-api-key"] !== state.sessionKey) return [401, { detail: "Unauthorized" }];
  if (call === "GET /api/conversations/count") return [200, state.conversations.size];
  if (call === "POST /api/conversations") {
    const conversation = Conversation.create(state.root, Settings.parse(await json(request)), state.faults);
    state.conversations.set(conversation.id, conversation);
    return [201, conversation.info()];
  }

  const [, id = "", rest] = /^\/api\/conversations\/([^/]+)(.*)$/.exec(pathname) ?? [];
  const conversation = state.conversations.get(id);
  if (!conversation) return NOT_FOUND;
  switch (`${request.method} ${rest}`) {
    case "GET ":
      return [200, conversation.info()];
    case "GET /events/search":
      return search(conversation, searchParams);
    case "POST /events": {
      const { run: starts, ...message } = Posted.parse(await json(request));
      conversation.receive(message);
      if (starts) void run(conversation);
      return [200, { success: true }];
    }
    default:
      return NOT_FOUND;
  }
}

export async function answer(state: State, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [status, body] = await route(state, request).catch((error: unknown): Reply => {
    return [error instanceof z.ZodError || error instanceof SyntaxError ? 422 : 500, { detail: String(error) }];
  });
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
