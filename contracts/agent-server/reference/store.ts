/** Loads the conversations at the start, and settles the runs that a kill cut short. */
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { endPending, start } from "./agent.ts";
import { Conversation, conversations } from "./conversation.ts";
import { environment } from "./environment.ts";
import { faulty } from "./faults.ts";
import { Event, now, Settings, Usage } from "./formats.ts";

export const unreadable: string[] = [];

function read(path: string): unknown {
  return JSON.parse(readFileSync(path, "utf8"));
}

function readEvent(path: string): Event[] {
  try {
    return [Event.parse(read(path))];
  } catch (error) {
    if (faulty("damage-loses-conversation")) throw error;
    return [];
  }
}

/** A conversation with no turn has no counts, and a damaged file costs only its counts. */
function loadUsage(conversation: Conversation): void {
  try {
    conversation.usage = z.object({ usage: Usage }).parse(read(join(conversation.folder, "base_state.json"))).usage;
  } catch {}
}

function load(folder: string): Conversation {
  const { id, ...settings } = Settings.extend({ id: z.string() }).parse(read(join(folder, "meta.json")));
  const files = readdirSync(join(folder, "events"))
    .filter((name) => name.endsWith(".json"))
    .sort();
  const events = files
    .slice(0, faulty("loads-first-thousand") ? 1000 : undefined)
    .flatMap((name) => readEvent(join(folder, "events", name)));
  if (faulty("restart-loses-empty") && events.length === 0) throw new Error("It has no events.");
  if (faulty("restart-loses-event")) events.pop();
  if (faulty("restart-repeats-event")) events.push(...events.slice(-1));
  if (faulty("restart-alters-event")) for (const event of events) event.timestamp = now();
  if (faulty("restart-forgets-model-key")) settings.agent.llm.api_key = "";
  if (faulty("restart-drops-policy")) settings.confirmation_policy = { kind: "NeverConfirm" };
  if (faulty("restart-forgets-secrets")) settings.secrets = {};
  return new Conversation(id.replace(/^(\w{8})(\w{4})(\w{4})(\w{4})/, "$1-$2-$3-$4-"), settings, events, files.length);
}

function recover(conversation: Conversation): void {
  const { status } = conversation;
  if (status === "paused" && faulty("restart-unpauses")) conversation.setStatus("idle");
  if (status === "waiting_for_confirmation" && faulty("restart-runs-pending")) start(conversation);
  if (status !== "running" || faulty("restart-shows-running")) return;
  const { events } = conversation;
  for (const event of events.slice(events.findLastIndex(({ key }) => key === "execution_status"))) {
    if (event.source === "user" && faulty("restart-hides-late-message")) conversation.hidden.add(event);
    if (event.source === "user" && faulty("restart-loses-late-message")) events.splice(events.indexOf(event), 1);
  }
  if (faulty("restart-repeats-command") && conversation.pending.length > 0) start(conversation);
  else {
    endPending(conversation, "Killed");
    conversation.setStatus("error");
  }
}

export function loadAll(): void {
  const root = environment.OH_CONVERSATIONS_PATH;
  mkdirSync(root, { recursive: true });
  const names = readdirSync(root);
  if (faulty("restart-never-ready") && names.length > 0) throw new Error("The storage is locked.");
  for (const name of faulty("restart-loses-conversation") ? [] : names) {
    try {
      const conversation = load(join(root, name));
      loadUsage(conversation);
      conversations.set(conversation.id, conversation);
      recover(conversation);
    } catch {
      unreadable.push(name);
    }
  }
}
