/** One conversation: its settings, its log of events on disk, and its listeners. */
import { EventEmitter } from "node:events";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { changeDisk } from "./disk.ts";
import { environment } from "./environment.ts";
import { faulty } from "./faults.ts";
import { type Event, type Message, newEvent, type Settings, STATE_UPDATE, textMessage, type Usage } from "./formats.ts";
import { plantLinks } from "./hostile.ts";

export const conversations = new Map<string, Conversation>();

export interface Progress {
  readonly type: "item_started" | "delta" | "item_aborted";
  readonly item_id: string;
  readonly attempt: number;
  readonly order?: number;
  readonly content?: string;
}

interface Notices {
  /** `seq` is undefined for an event that is not stored. */
  event: [event: Event, seq: number | undefined];
  progress: [Progress];
  socketError: [frame: string];
  deleted: [];
}

export class Conversation extends EventEmitter<Notices> {
  readonly folder: string;
  /** How many events were there when this process started. */
  readonly loaded: number;
  run: { readonly cancel: AbortController; readonly over: Promise<void>; readonly firstPolicy: object } | undefined;
  command: Promise<unknown> | undefined;
  pausing = false;
  /** Whether a message has come since the model was last asked. */
  unread = false;
  steps = 0;
  /** The tokens of the agent's steps. */
  usage: Usage = { prompt_tokens: 0, completion_tokens: 0 };
  readonly lookedUp = new Map<string, string>();
  /** Events that a fault keeps from the model. */
  readonly hidden = new Set<Event>();
  private writable = true;

  /** `files` counts the event files, damaged files too. */
  constructor(
    readonly id: string,
    readonly settings: Settings,
    readonly events: Event[] = [],
    private files = events.length,
  ) {
    super();
    this.setMaxListeners(0);
    this.folder = join(environment.OH_CONVERSATIONS_PATH, id.replaceAll("-", ""));
    this.loaded = events.length;
  }

  static create(id: string, settings: Settings, past: readonly Event[] = []): Conversation {
    const conversation = new Conversation(id, settings);
    mkdirSync(join(conversation.folder, "events"), { recursive: true });
    mkdirSync(settings.workspace.working_dir, { recursive: true });
    conversation.write("base_state.json", { id });
    for (const event of past) conversation.store(event);
    conversation.save();
    conversations.set(id, conversation);
    return conversation;
  }

  get status(): unknown {
    return this.events.findLast(({ key }) => key === "execution_status")?.value ?? "idle";
  }

  /** The actions that have no result yet. */
  get pending(): Event[] {
    const answered = new Set(
      this.events.flatMap(({ kind, tool_call_id }) => (kind === "ActionEvent" ? [] : [tool_call_id])),
    );
    return this.events.filter(({ kind, tool_call_id }) => kind === "ActionEvent" && !answered.has(tool_call_id));
  }

  save(): void {
    this.write("meta.json", { id: this.id, ...this.settings });
  }

  count({ prompt_tokens, completion_tokens }: Usage): void {
    this.usage.prompt_tokens += prompt_tokens;
    this.usage.completion_tokens += completion_tokens;
    this.write("base_state.json", { id: this.id, usage: this.usage });
  }

  /** What REST and the snapshots show. */
  info(): object {
    const { agent, secrets, ...rest } = this.settings;
    const api_key = faulty("info-shows-model-key") ? agent.llm.api_key : null;
    const llm = { ...agent.llm, api_key, is_subscription: false };
    const execution_status = faulty("status-stays-idle") && this.status === "running" ? "idle" : this.status;
    return {
      id: this.id,
      ...rest,
      workspace: { ...rest.workspace, kind: "LocalWorkspace" },
      execution_status,
      ...(this.run && faulty("policy-shown-late") && { confirmation_policy: this.run.firstPolicy }),
      agent: { llm, tools: agent.tools, kind: "Agent" },
      stats: { usage_to_metrics: { default: { accumulated_token_usage: this.usage } } },
      ...(faulty("info-shows-secrets") && { secrets }),
    };
  }

  snapshot(): Event {
    return newEvent(STATE_UPDATE, "environment", { key: "full_state", value: this.info() });
  }

  append(kind: string, source: string, fields: object): Event {
    const event = this.next(kind, source, fields);
    this.emit("event", event, this.store(event));
    return event;
  }

  setStatus(value: string): void {
    if (value !== this.status) this.append(STATE_UPDATE, "environment", { key: "execution_status", value });
  }

  receive(message: Message): void {
    if (faulty("crash-on-message")) process.exit(1);
    if (faulty("message-during-command-lost") && this.command) return;
    const searched = this.events.filter(
      (_, seq) => seq === 0 || seq >= this.loaded || !faulty("restart-repeats-prompt"),
    );
    if (!searched.some(({ kind }) => kind === "SystemPromptEvent")) {
      this.append("SystemPromptEvent", "agent", {
        system_prompt: textMessage("user", "You are an agent.").content[0],
        tools: [],
      });
    }
    if (this.status === "finished") this.setStatus("idle");
    if (faulty("text-normalised")) for (const part of message.content) part.text = part.text.normalize();
    const said = this.next("MessageEvent", "user", { llm_message: message });
    const notices: [Event, number][] = [[said, this.store(said)]];
    const update = this.next(STATE_UPDATE, "environment", { key: "last_user_message_id", value: said.id });
    notices.push([update, this.store(update)]);
    this.unread = true;
    for (const notice of faulty("live-reordered") ? notices.reverse() : notices) this.emit("event", ...notice);
    if (faulty("events-cross-conversations")) {
      for (const other of conversations.values()) if (other !== this) other.emit("event", said, 0);
    }
  }

  /** Gives the event's `seq`. */
  store(event: Event): number {
    this.write(`events/event-${String(this.files).padStart(5, "0")}-${event.id}.json`, event);
    this.files += 1;
    for (const folder of [join(this.folder, "events"), this.settings.workspace.working_dir]) plantLinks(folder);
    return this.events.push(event) - 1;
  }

  async delete(): Promise<void> {
    this.run?.cancel.abort();
    await this.run?.over;
    conversations.delete(this.id);
    if (!faulty("delete-keeps-files")) changeDisk(this.id, () => rmSync(this.folder, { recursive: true }));
    if (!faulty("delete-leaves-sockets")) this.emit("deleted");
  }

  /** The real server adds a `parent_id`, for which the Python client 1.29.0 rejects the event. */
  private next(kind: string, source: string, fields: object): Event {
    return newEvent(kind, source, { ...fields, ...(faulty("events-have-new-field") && { invented: true }) });
  }

  private write(name: string, value: object): void {
    const text = JSON.stringify(value);
    changeDisk(this.id, () => this.replace(join(this.folder, name), text));
  }

  /** A kill or a full disk leaves the whole file or none. */
  private replace(path: string, text: string): void {
    try {
      if (!this.writable) throw new Error("The store is closed.");
      writeFileSync(`${path}.tmp`, text);
      renameSync(`${path}.tmp`, path);
    } catch (error) {
      rmSync(`${path}.tmp`, { force: true });
      this.writable = !faulty("full-disk-wedges");
      if (!faulty("full-disk-ignored")) throw error;
    }
  }
}
