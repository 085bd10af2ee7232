/** The Agent Server's public REST and sockets, as steps on a stage. */
import { broken, type HttpRequest, type ModelReply, type Seen, type Socket, type Stage } from "../kit/index.ts";
import { SESSION_HEADER } from "./launch.ts";
import { Conversation, Event, Frame, Page, Success } from "./schemas.ts";

/** Small, so that even one turn spans several pages. */
const PAGE_SIZE = 5;
const MAX_PAGES = 1000;
/** Goes into every message, so that a lossy encoding shows. */
const AWKWARD_TEXT = 'naïve "東京" 🧪\n\\';

function get(path: string): HttpRequest {
  return { method: "GET", path, headers: SESSION_HEADER };
}

function post(path: string, body: object): HttpRequest {
  const headers = { ...SESSION_HEADER, "Content-Type": "application/json" };
  return { method: "POST", path, headers, body: JSON.stringify(body) };
}

/** The two ways in which the model ends a turn. */
export type Answer = (text: string) => ModelReply;
export const byFinishing: Answer = (message) => ({
  kind: "tool",
  name: "finish",
  arguments: JSON.stringify({ message }),
});
export const inText: Answer = (text) => ({ kind: "text", text });

/** What the model is scripted to answer to the message with this cue. */
export function answerTo(cue: string): string {
  return cue.replace("question", "answer");
}

export function says(event: Event, text: string): boolean {
  return (
    event.kind === "MessageEvent" && (event.llm_message?.content.some((part) => part.text?.includes(text)) ?? false)
  );
}

export class Chat {
  private constructor(
    private readonly stage: Stage,
    private readonly id: string,
  ) {}

  static async start(stage: Stage): Promise<Chat> {
    // The model's name is a cue with no reply. A call that has lost every message is still known to be this scenario's.
    const model = `scripted-${stage.nonce("model")}`;
    await stage.script("model", model, []);
    const llm = {
      model: `openai/${model}`,
      base_url: "{{provider-url}}/v1",
      api_key: "{{provider-key}}",
      usage_id: "agent",
      num_retries: 0,
    };
    const request = post("/api/conversations", {
      agent: { kind: "Agent", llm, tools: [] },
      workspace: { working_dir: `{{storage}}/workspace/${stage.nonce("workspace")}` },
      // A title would cost a model call.
      autotitle: false,
    });
    return new Chat(stage, (await stage.json("create", request, 201, Conversation)).value.id);
  }

  /** Asks a question that the model answers with one reply, and gives the conversation once the run is over. */
  async tryTurn(label: string, answer: Answer): Promise<Seen<Conversation>> {
    const cue = `question-${this.stage.nonce(label)}`;
    await this.stage.script(label, cue, [answer(answerTo(cue))]);
    await this.post(label, cue, true);
    const over = ({ execution_status: status }: Conversation, askedAt: number): boolean =>
      // The status can lag, so a `finished` that was read before the model's call may be the last turn's.
      status === "finished"
        ? this.stage.modelCalls(cue).some((at) => at < askedAt)
        : ["error", "stuck"].includes(status);
    const goal = "a run that calls the model and ends";
    return this.stage.poll(`${label}:status`, get(`/api/conversations/${this.id}`), Conversation, goal, over);
  }

  /** A turn without which the scenario cannot go on. */
  async turn(label: string, answer: Answer): Promise<void> {
    const { value, at } = await this.tryTurn(label, answer);
    if (value.execution_status === "finished") return;
    const failure = broken("the turn to finish", `the status ${value.execution_status}`, at);
    await this.stage.stop(failure, { needsProvider: true });
  }

  /** Stores a message and starts no run. Gives its text. */
  async note(label: string): Promise<string> {
    const text = `note-${this.stage.nonce(label)}`;
    await this.post(label, text, false);
    return text;
  }

  /** Stores a note and closes each socket when it arrives there. What a socket owed before it is then overdue. */
  async fence(label: string, sockets: readonly Socket<Frame>[]): Promise<void> {
    const text = await this.note(label);
    for (const socket of sockets) {
      await socket.until("a new message", (frame) => frame.type === "durable" && says(frame.event, text));
      await socket.close();
    }
  }

  /** Reads every page of the saved history. */
  async history(label: string): Promise<Event[]> {
    const events: Event[] = [];
    const cursors = new Set<string>();
    for (let query = `limit=${PAGE_SIZE}`; ; ) {
      const request = get(`/api/conversations/${this.id}/events/search?${query}`);
      const { value: page, at } = await this.stage.json(label, request, 200, Page);
      for (const event of page.items) events.push(event);
      const next = page.next_page_id;
      if (!next) return events;
      if (cursors.has(next) || cursors.size === MAX_PAGES) {
        await this.stage.stop(broken("a last page", `page ${cursors.size + 1}, which leads on to ${next}`, at));
      }
      cursors.add(next);
      query = `limit=${PAGE_SIZE}&page_id=${encodeURIComponent(next)}`;
    }
  }

  /** Opens the session socket and waits for its `sync` frame. A cursor of -1 asks for the whole history. */
  async session(label: string, cursor: number): Promise<Socket<Frame>> {
    const path = `/sockets/session/${this.id}?after_seq=${cursor}`;
    const socket = await this.stage.socket(label, { path, headers: SESSION_HEADER }, Frame);
    await socket.until("a sync frame", (frame) => frame.type === "sync");
    return socket;
  }

  /** Opens the legacy socket and asks for the whole history. */
  legacy(label: string): Promise<Socket<Event>> {
    const path = `/sockets/events/${this.id}?resend_mode=all`;
    return this.stage.socket(label, { path, headers: SESSION_HEADER }, Event);
  }

  private async post(label: string, text: string, run: boolean): Promise<void> {
    const message = { role: "user", content: [{ type: "text", text: `${text} ${AWKWARD_TEXT}` }], run };
    await this.stage.json(label, post(`/api/conversations/${this.id}/events`, message), 200, Success);
  }
}
