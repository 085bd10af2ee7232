/** One conversation: its settings, its log of events on disk, and those who listen to it. */
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Faults } from "./faults.ts";

export const Settings = z.object({
  agent: z.object({ llm: z.object({ model: z.string(), base_url: z.url(), api_key: z.string() }) }),
  workspace: z.object({ working_dir: z.string() }),
});
export type Settings = z.infer<typeof Settings>;

export const Message = z.object({
  role: z.enum(["user", "assistant"]).default("user"),
  content: z.array(z.object({ type: z.literal("text"), text: z.string() })),
});
export type Message = z.infer<typeof Message>;

const Event = z.looseObject({ id: z.string(), timestamp: z.string(), source: z.string(), kind: z.string() });
export type Event = z.infer<typeof Event>;

export const STATE_UPDATE = "ConversationStateUpdateEvent";

export function newEvent(kind: string, source: string, fields: object): Event {
  // The real server's timestamps have no zone.
  return { id: randomUUID(), timestamp: new Date().toISOString().replace("Z", "000"), source, ...fields, kind };
}

/** A kill leaves the whole file or none. */
function save(path: string, value: object): void {
  writeFileSync(`${path}.tmp`, JSON.stringify(value));
  renameSync(`${path}.tmp`, path);
}

function read(path: string): unknown {
  return JSON.parse(readFileSync(path, "utf8"));
}

interface Notices {
  /** `seq` is undefined for an event that is not stored. */
  event: [event: Event, seq: number | undefined];
  socketError: [frame: string];
}

export class Conversation extends EventEmitter<Notices> {
  /** How many events were there when this process started. */
  readonly loaded: number;
  running = false;

  private constructor(
    readonly id: string,
    readonly settings: Settings,
    readonly events: Event[],
    readonly faults: Faults,
    private readonly folder: string,
  ) {
    super();
    this.setMaxListeners(0);
    this.loaded = events.length;
  }

  static create(root: string, settings: Settings, faults: Faults): Conversation {
    const id = randomUUID();
    const folder = join(root, id.replaceAll("-", ""));
    mkdirSync(join(folder, "events"), { recursive: true });
    save(join(folder, "meta.json"), { id, ...settings });
    return new Conversation(id, settings, [], faults, folder);
  }

  static load(folder: string, faults: Faults): Conversation {
    const { id, ...settings } = Settings.extend({ id: z.string() }).parse(read(join(folder, "meta.json")));
    const files = readdirSync(join(folder, "events")).filter((name) => name.endsWith(".json"));
    const events = files.sort().map((name) => Event.parse(read(join(folder, "events", name))));
    if (faults.has("restart-loses-event")) events.pop();
    if (faults.has("restart-repeats-event")) events.push(...events.slice(-1));
    if (faults.has("restart-alters-event")) for (const event of events) event.timestamp = new Date().toISOString();
    if (faults.has("restart-forgets-model-key")) settings.agent.llm.api_key = "";
    const conversation = new Conversation(id, settings, events, faults, folder);
    if (conversation.status === "running") conversation.update("execution_status", "error");
    return conversation;
  }

  get status(): unknown {
    return this.events.findLast(({ key }) => key === "execution_status")?.value ?? "idle";
  }

  /** What REST and the snapshots show. The model's key is masked. */
  info(): object {
    const { agent, workspace } = this.settings;
    return { id: this.id, workspace, execution_status: this.status, agent: { llm: { ...agent.llm, api_key: null } } };
  }

  snapshot(): Event {
    return newEvent(STATE_UPDATE, "environment", { key: "full_state", value: this.info() });
  }

  append(kind: string, source: string, fields: object): Event {
    const [event, seq] = this.store(kind, source, fields);
    this.emit("event", event, seq);
    return event;
  }

  update(key: string, value: unknown): void {
    this.append(STATE_UPDATE, "environment", { key, value });
  }

  receive(message: Message): void {
    if (this.faults.has("crash-on-message")) process.exit(1);
    if (this.events.length === 0) {
      this.append("SystemPromptEvent", "agent", {
        system_prompt: { type: "text", text: "You are an agent." },
        tools: [],
      });
    }
    if (this.status === "finished") this.update("execution_status", "idle");
    const stored = this.store("MessageEvent", "user", { llm_message: message });
    const update = this.store(STATE_UPDATE, "environment", { key: "last_user_message_id", value: stored[0].id });
    for (const notice of this.faults.has("live-reordered") ? [update, stored] : [stored, update]) {
      this.emit("event", ...notice);
    }
  }

  private store(kind: string, source: string, fields: object): [Event, number] {
    const parent = this.events.findLast((event) => event.kind !== STATE_UPDATE);
    const event = newEvent(kind, source, { parent_id: parent?.id, ...fields });
    const seq = this.events.length;
    save(join(this.folder, "events", `event-${String(seq).padStart(5, "0")}-${event.id}.json`), event);
    this.events.push(event);
    return [event, seq];
  }
}
