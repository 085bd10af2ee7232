/** The routes under one conversation's path. */
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { pause, reject, say, start } from "./agent.ts";
import { Conversation, conversations } from "./conversation.ts";
import { type Fault, faulty } from "./faults.ts";
import { Labels, Llm, Message, now, Policy, Secrets, textMessage } from "./formats.ts";
import { ask } from "./model.ts";
import { promptOf } from "./prompt.ts";
import { deleted, findEvents, page, type Query } from "./search.ts";

export type Reply = [status: number, body: unknown];

export const NOT_FOUND: Reply = [404, { detail: "Not Found" }];
export const MAX_FRAME_BYTES = 2 ** 22;
const DONE: Reply = [200, { success: true }];

function outcome(status: number): Reply {
  return status === 200 ? DONE : [status, { detail: "The run was not started." }];
}

function change(conversation: Conversation, settings: object, unsaved: Fault): Reply {
  Object.assign(conversation.settings, settings);
  if (!faulty(unsaved)) conversation.save();
  return DONE;
}

function eventsToFork({ events }: Conversation, lastId: string | undefined): Conversation["events"] {
  const last = events.findIndex(({ id }) => id === lastId);
  if (last >= 0 && !faulty("fork-ignores-event")) return events.slice(0, last + 1);
  return faulty("fork-drops-event") ? events.slice(0, -1) : events.slice();
}

function fork(source: Conversation, body: unknown): Reply {
  const { id = randomUUID(), from_event_id } = z
    .object({ id: z.uuid().optional(), from_event_id: z.string().optional() })
    .parse(body);
  if (conversations.has(id)) return [409, { detail: "The id is in use." }];
  const past = eventsToFork(source, from_event_id);
  const settings = { ...structuredClone(source.settings), created_at: now() };
  if (faulty("fork-shares-settings")) settings.agent = source.settings.agent;
  if (faulty("fork-loses-model-key")) settings.agent.llm.api_key = "";
  if (faulty("fork-loses-tools")) settings.agent.tools = [];
  if (faulty("fork-loses-secrets")) settings.secrets = {};
  if (faulty("fork-loses-policy")) settings.confirmation_policy = { kind: "NeverConfirm" };
  const copy = Conversation.create(id, settings, past);
  copy.setStatus("idle");
  if (faulty("fork-shares-events")) {
    source.on("event", (event, seq) => {
      if (seq !== undefined && event.llm_message) copy.store(event);
    });
  }
  return [201, copy.info()];
}

async function sideQuestion(conversation: Conversation, body: unknown): Promise<Reply> {
  const question = textMessage("user", z.object({ question: z.string() }).parse(body).question);
  const { llm } = conversation.settings.agent;
  if (llm.stream && faulty("side-question-cannot-stream")) throw new Error("Streaming needs a listener.");
  const { text } = await ask(llm, [...promptOf(conversation), question]);
  if (faulty("side-question-stored")) conversation.receive(question);
  return [200, { response: text }];
}

async function condense(conversation: Conversation): Promise<Reply> {
  const { llm } = conversation.settings.agent.condenser ?? {};
  if (!llm) return [409, { detail: "There is no condenser." }];
  if (llm.stream && faulty("condenser-cannot-stream")) throw new Error("Streaming needs a listener.");
  const { text: summary } = await ask(llm, [
    textMessage("user", `Sum this up: ${JSON.stringify(promptOf(conversation))}`),
  ]);
  conversation.append("Condensation", "environment", { summary, forgotten_event_ids: [] });
  return DONE;
}

function lookUpEvent({ events }: Conversation, id: string): Reply {
  const seq = events.findIndex((event) => event.id === id);
  if (seq < 0 && faulty("unknown-event-crashes")) throw new Error(`Unknown event ${id}`);
  return seq < 0 ? NOT_FOUND : [200, events[seq - Number(faulty("lookup-gives-neighbour"))]];
}

export async function conversationRoute(
  conversation: Conversation,
  call: string,
  query: Query,
  body: unknown,
): Promise<Reply> {
  const { settings } = conversation;
  switch (call) {
    case "GET ":
      if (faulty("reads-wait-for-command")) await conversation.command;
      return [200, conversation.info()];
    case "PATCH ":
      return change(conversation, Labels.parse(body), "title-not-saved");
    case "DELETE ":
      await conversation.delete();
      deleted.push(conversation);
      return DONE;
    case "GET /events/search":
      return [200, faulty("pages-malformed") ? {} : page(findEvents(conversation, query), query)];
    case "GET /events/count":
      return [200, findEvents(conversation, faulty("count-ignores-filter") ? {} : query).length];
    case "POST /events": {
      const { run, ...message } = Message.extend({ run: z.boolean().default(false) }).parse(body);
      // Encoding half a surrogate pair throws.
      if (faulty("surrogate-crashes")) for (const { text } of message.content) encodeURIComponent(text);
      const fits = Buffer.byteLength(JSON.stringify(message)) < MAX_FRAME_BYTES - 1000 || faulty("oversize-accepted");
      return fits
        ? outcome(say(conversation, message, run))
        : [413, { detail: "The message would not fit in a frame." }];
    }
    case "POST /events/respond_to_confirmation": {
      const { accept, reason } = z.object({ accept: z.boolean(), reason: z.string().default("Rejected.") }).parse(body);
      if (!accept) reject(conversation, reason);
      return accept && conversation.pending.length > 0 ? outcome(start(conversation)) : DONE;
    }
    case "POST /run":
      return outcome(start(conversation));
    case "POST /pause":
      return pause(conversation).then(() => DONE);
    case "POST /interrupt":
      conversation.run?.cancel.abort();
      await (conversation.run?.over ?? pause(conversation));
      return DONE;
    case "POST /confirmation_policy":
      return change(
        conversation,
        { confirmation_policy: z.object({ policy: Policy }).parse(body).policy },
        "restart-forgets-policy",
      );
    case "POST /secrets": {
      const { secrets } = z.object({ secrets: Secrets }).parse(body);
      const merged = { ...settings.secrets, ...secrets, ...(faulty("secret-keeps-old-value") && settings.secrets) };
      return change(conversation, { secrets: merged }, "posted-secrets-not-saved");
    }
    case "POST /switch_llm":
      if (!faulty("switch-ignored")) settings.agent.llm = z.object({ llm: Llm }).parse(body).llm;
      if (conversation.run && faulty("switch-saved-after-run")) {
        void conversation.run.over.then(() => conversation.save());
        return DONE;
      }
      return change(conversation, {}, "switch-not-saved");
    case "POST /fork":
      return fork(conversation, body);
    case "POST /ask_agent":
      return sideQuestion(conversation, body);
    case "POST /condense":
      return condense(conversation);
    default:
      return call.startsWith("GET /events/") ? lookUpEvent(conversation, call.slice("GET /events/".length)) : NOT_FOUND;
  }
}
