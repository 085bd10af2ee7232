/** Checks a request's key, and answers the routes that belong to no one conversation. */
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { say } from "./agent.ts";
import { Conversation, conversations } from "./conversation.ts";
import { conversationRoute, NOT_FOUND, type Reply } from "./conversation-routes.ts";
import { serving } from "./disk.ts";
import { access, environment, isKey } from "./environment.ts";
import { faulty } from "./faults.ts";
import { Message, Settings } from "./formats.ts";
import { findConversations, page } from "./search.ts";
import { shell } from "./tools.ts";
import { zip } from "./zip.ts";

const UNAUTHORIZED: Reply = [401, { detail: "Unauthorized" }];
const SHELL = "POST /api/bash/execute_bash_command";
const EVENT_BY_ID = /^GET \/api\/conversations\/[^/]+\/events\/(?!search$|count$)/;
/** The paths that this server knows. Like an older release, it lacks the other routes. */
const KNOWN_PATHS = /^\/(v1\/models|api\/(conversations|bash|file\/download-trajectory))(\/|$)/;

/** What the shell route has run, for its socket. */
export const shellEvents: object[] = [];

function isAllowed({ headers }: IncomingMessage, call: string): boolean {
  const cookie = /oh_workspace_session_key=([^;]*)/.exec(headers.cookie ?? "")?.[1];
  return (
    isKey(headers["x-session-api-key"]) ||
    (call.startsWith("GET /v1/") && isKey(headers.authorization?.replace("Bearer ", ""))) ||
    ((call.includes("/workspace/") || faulty("cookie-opens-all")) && isKey(cookie)) ||
    (call === SHELL && faulty("shell-needs-no-key")) ||
    (EVENT_BY_ID.test(call) && faulty("event-needs-no-key")) ||
    (call.startsWith("POST /api/bash/bash_commands/") && faulty("stop-needs-no-key")) ||
    (call.startsWith("DELETE /api/conversations/") && faulty("delete-needs-no-key"))
  );
}

function initialise({ headers }: IncomingMessage, body: unknown): Reply {
  if (headers["x-init-api-key"] !== environment.OH_SECRET_KEY && !faulty("init-needs-no-key")) return UNAUTHORIZED;
  if (faulty("init-fails")) throw new Error("The init failed.");
  if (!access.dormant) return faulty("init-needs-no-key") ? [200, {}] : [400, { detail: "It has been done." }];
  const { session_api_keys } = z.object({ session_api_keys: z.array(z.string()) }).parse(body);
  access.dormant = false;
  access.keys = faulty("late-keys-ignored") ? [] : session_api_keys;
  return [200, { state: "ready" }];
}

function create(body: unknown): Reply {
  if (faulty("create-fails")) throw new Error("The conversation cannot be made.");
  const { initial_message, ...settings } = Settings.extend({ initial_message: Message.nullish() }).parse(body);
  const conversation = Conversation.create(randomUUID(), settings);
  if (initial_message) say(conversation, initial_message, !faulty("initial-message-idle"));
  return [201, conversation.info()];
}

function trajectory(conversation: Conversation): Buffer {
  const meta = faulty("download-has-secrets") ? conversation.settings : conversation.info();
  const files: Record<string, Buffer> = {};
  if (faulty("zip-bomb")) {
    const spaces = Buffer.alloc(2 ** 25, " ");
    for (const name of "abcdef") files[name] = spaces;
  }
  files["meta.json"] = Buffer.from(JSON.stringify(meta));
  files["events.json"] = Buffer.from(JSON.stringify(conversation.events));
  return zip(files);
}

async function route(request: IncomingMessage, sent: string): Promise<Reply> {
  const { pathname, searchParams } = new URL(request.url ?? "/", "http://server");
  const call = `${request.method} ${pathname}`;
  const query = Object.fromEntries(searchParams);
  const body: unknown = JSON.parse(sent || "{}");
  if (call === "GET /ready") return [200, { status: "ready" }];
  if (call === "POST /api/init") return initialise(request, body);
  // As in the real server, the router answers before the key is checked.
  if (!KNOWN_PATHS.test(pathname)) return NOT_FOUND;
  if (request.method === "PUT") return [405, { detail: "Method Not Allowed" }];
  if (access.dormant) return [503, { detail: "The server waits for its init." }];
  if (!isAllowed(request, call)) return UNAUTHORIZED;
  switch (call) {
    case "GET /v1/models":
      return [200, { object: "list", data: [] }];
    case "POST /api/conversations":
      return create(body);
    case "GET /api/conversations/count":
      return [200, findConversations(query).length];
    case "GET /api/conversations/search": {
      const { items, next_page_id } = page(findConversations(query), query);
      return [200, { items: items.map((each) => each.info()), next_page_id }];
    }
    case SHELL: {
      const output = {
        kind: "BashOutput",
        command_id: randomUUID(),
        stdout: await shell(z.object({ command: z.string() }).parse(body).command, "/"),
      };
      shellEvents.push(output);
      return [200, output];
    }
  }
  const [, place, id = "", rest = ""] =
    /^\/api\/(conversations|file\/download-trajectory)\/([^/]+)(.*)$/.exec(pathname) ?? [];
  const conversation = conversations.get(id);
  if (!conversation) return NOT_FOUND;
  if (place !== "conversations") return [200, trajectory(conversation)];
  if (rest.startsWith("/workspace/"))
    return [200, readFileSync(join(conversation.settings.workspace.working_dir, basename(rest)))];
  return conversationRoute(conversation, `${request.method} ${rest}`, query, body);
}

function replyToError(error: unknown, sent: string): Reply {
  const isMalformed = error instanceof z.ZodError || error instanceof SyntaxError;
  const crashes = faulty(sent ? "bad-body-crashes" : "bad-limit-crashes");
  if (!isMalformed || crashes) return [500, { detail: String(error) }];
  const input = faulty("error-repeats-input") ? sent : undefined;
  return [422, { detail: [{ loc: [], msg: "The request is malformed.", type: "value_error", input }] }];
}

export async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const sent = await text(request).catch(() => "");
  const reply = serving(`${request.method} ${request.url}`, () => route(request, sent));
  const [status, body] = await reply.catch((error: unknown) => replyToError(error, sent));
  if (Buffer.isBuffer(body)) response.writeHead(status, { "content-type": "application/octet-stream" }).end(body);
  else response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
