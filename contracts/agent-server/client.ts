/** The Agent Server's public REST and sockets, as steps on a stage. */
import { broken, type HttpRequest, type Reply, type Seen, type Socket, type Stage } from "../kit/index.ts";
import { type Answer, answerTo, held, inText } from "./answers.ts";
import { SESSION_HEADER } from "./launch.ts";
import { Conversation, Event, Frame, Page, ShellOutput, Success } from "./schemas.ts";

/** So that even one turn spans several pages. */
export const SMALL_PAGES = "limit=5";
const MAX_PAGES = 1000;
/** Goes into every message, so that a lossy encoding shows. */
const AWKWARD_TEXT = 'naïve "東京" 🧪\n\\';

export const NO_SUCH_ID = "00000000-0000-4000-8000-000000000000";
export const ALWAYS_CONFIRM = { kind: "AlwaysConfirm" };
/** Three attempts, with no wait between them. */
export const RETRYING = { num_retries: 3, retry_min_wait: 0, retry_max_wait: 0 };

export function get(path: string): HttpRequest {
  return { method: "GET", path, headers: SESSION_HEADER };
}

export function post(path: string, body: object = {}, method: HttpRequest["method"] = "POST"): HttpRequest {
  const headers = { ...SESSION_HEADER, "Content-Type": "application/json" };
  return { method, path, headers, body: JSON.stringify(body) };
}

export function remove(path: string): HttpRequest {
  return { ...get(path), method: "DELETE" };
}

/** A query, with its `?`. A placeholder keeps its braces, so that the gateway can fill it in. */
export function query(parameters: Readonly<Record<string, string | number | boolean>>): string {
  const pairs = Object.entries(parameters).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  if (pairs.length === 0) return "";
  return `?${pairs.join("&").replace(/%7B%7B([a-z-]+)%7D%7D/g, "{{$1}}")}`;
}

export function message(text: string): object {
  return { role: "user", content: [{ type: "text", text }] };
}

export function isMessageWith(event: Event, text: string): boolean {
  return (
    event.kind === "MessageEvent" && (event.llm_message?.content.some((part) => part.text?.includes(text)) ?? false)
  );
}

/**
 * The settings of a scripted model.
 * Its name is a cue with no reply, so that even a call with no message is known to be this scenario's.
 */
export async function model(stage: Stage, name: string, more: object = {}): Promise<object> {
  const cue = `scripted-${stage.nonce(`model/${name}`)}`;
  await stage.script(`${name}:model`, cue, []);
  const route = { base_url: "{{provider-url}}/v1", api_key: "{{provider-key}}" };
  return { model: `openai/${cue}`, ...route, usage_id: name, num_retries: 0, ...more };
}

export interface Setup {
  /** Tells a scenario's conversations apart. */
  readonly name?: string;
  readonly tools?: readonly string[];
  /** More fields for the model, the agent and the conversation. */
  readonly llm?: object;
  readonly agent?: object;
  readonly settings?: object;
}

/** The request that creates a conversation. */
export async function creation(
  stage: Stage,
  { name = "chat", tools = [], llm, agent, settings }: Setup,
): Promise<HttpRequest> {
  return post("/api/conversations", {
    agent: { kind: "Agent", llm: await model(stage, name, llm), tools: tools.map((name) => ({ name })), ...agent },
    workspace: { working_dir: workspaceOf(stage, name) },
    // A title would cost a model call.
    autotitle: false,
    ...settings,
  });
}

export function workspaceOf(stage: Stage, name: string): string {
  return `{{storage}}/workspace/${stage.nonce(`workspace/${name}`)}`;
}

/** Runs a command in a folder of the server's storage, without an agent. It makes the folder if need be. */
export async function shellIn(stage: Stage, folder: string, command: string): Promise<ShellOutput> {
  const body = { command: `mkdir -p '${folder}' && cd '${folder}' && { ${command}; }`, timeout: 60 };
  return (await stage.json("shell", post("/api/bash/execute_bash_command", body), 200, ShellOutput)).value;
}

/** One conversation. The first argument of most methods is the label under which rules find the step. */
export class Chat {
  readonly path: string;
  /** Where the server stores the conversation. */
  readonly folder: string;
  private lastStatus = "";
  private refusedRuns = 0;

  constructor(
    private readonly stage: Stage,
    readonly id: string,
    readonly workspace: string,
  ) {
    this.path = `/api/conversations/${id}`;
    this.folder = `{{data}}/conversations/${id.replaceAll("-", "")}`;
  }

  static async start(stage: Stage, setup: Setup = {}): Promise<Chat> {
    const { name = "chat" } = setup;
    const { value } = await stage.json(`${name}:create`, await creation(stage, setup), 201, Conversation);
    return new Chat(stage, value.id, workspaceOf(stage, name));
  }

  async fork(label: string, body: object = {}): Promise<Chat> {
    const { value } = await this.stage.json(label, post(`${this.path}/fork`, body), 201, Conversation);
    return new Chat(this.stage, value.id, this.workspace);
  }

  /** Scripts the model's answers to a question, and gives the question's cue. */
  async script(label: string, ...answers: Answer[]): Promise<string> {
    const cue = `question-${this.stage.nonce(label)}`;
    await this.stage.script(
      label,
      cue,
      answers.map((answer) => answer(answerTo(cue))),
    );
    return cue;
  }

  /** The request that posts a message. */
  messageRequest(text: string, run: boolean): HttpRequest {
    return post(`${this.path}/events`, { ...message(text), run });
  }

  /** Posts a question and starts a run. Gives the question's cue. */
  async ask(label: string, ...answers: Answer[]): Promise<string> {
    const cue = await this.script(label, ...answers);
    await this.stage.json(label, this.messageRequest(`${cue} ${AWKWARD_TEXT}`, true), 200, Success);
    return cue;
  }

  /** As `ask`, and returns while the provider holds the first call. */
  async hold(label: string, first: Answer = inText, ...rest: Answer[]): Promise<string> {
    const cue = await this.ask(label, held(first), ...rest);
    await this.stage.untilModelCalls(cue, 1);
    return cue;
  }

  /**
   * Gives the conversation once its run is over. The status can lag, so a status counts only if it was read after
   * `calls` model calls. With `patient`, a run that never makes those calls does not stop the scenario.
   */
  async settle(label: string, cue: string, { calls = 1, patient = false } = {}): Promise<Seen<Conversation>> {
    const over = ({ execution_status: status }: Conversation, askedAt: number): boolean => {
      const called = this.stage.modelCalls(cue).filter((at) => at < askedAt).length >= calls;
      if (called) return !["running", "idle"].includes(status);
      // The run has failed before it could call the model.
      return status === "error" && this.lastStatus !== "error";
    };
    const goal = patient ? undefined : "a run that calls the model and ends";
    const look = (): Promise<Seen<Conversation>> =>
      this.stage.poll(`${label}:status`, get(this.path), Conversation, goal, over);
    let seen = await look();
    // One wait is enough for a run that never begins. A run that is under way on a busy machine gets two more.
    for (let more = 2; more > 0 && seen.value.execution_status === "running"; more -= 1) seen = await look();
    this.lastStatus = seen.value.execution_status;
    return seen;
  }

  /** Asks a question and waits for the run to end, with any status. */
  async tryTurn(label: string, ...answers: Answer[]): Promise<Seen<Conversation>> {
    return this.settle(label, await this.ask(label, ...answers));
  }

  /** As `tryTurn`, but a turn that does not finish stops the scenario. */
  async turn(label: string, ...answers: Answer[]): Promise<void> {
    const { value, at } = await this.tryTurn(label, ...answers);
    if (value.execution_status === "finished") return;
    await this.stage.stop(broken("the turn to finish", `the status ${value.execution_status}`, at), {
      needsProvider: true,
    });
  }

  /** Reads the status, until the status is `wanted` or `stage.patienceMs` have passed. */
  async status(label: string, wanted?: string): Promise<void> {
    const done = ({ execution_status: status }: Conversation): boolean => !wanted || status === wanted;
    const { value } = await this.stage.poll(`${label}:status`, get(this.path), Conversation, undefined, done);
    this.lastStatus = value.execution_status;
  }

  async isServed(label: string): Promise<boolean> {
    return (await this.stage.request(label, get(this.path))).status === 200;
  }

  /** An action such as `pause`, which must be acknowledged. */
  async act(label: string, route: string, body: object = {}): Promise<void> {
    await this.stage.json(label, post(`${this.path}/${route}`, body), 200, Success);
  }

  /**
   * Starts a run. The status shows the end of a run a moment before the server takes another, so 409 can be right.
   * It is right only until the snapshot that closes the earlier run. A 409 after that snapshot, or with no such snapshot
   * to follow, stops the scenario.
   */
  async resume(label: string): Promise<Reply> {
    const run = (): Promise<Reply> => this.stage.request(label, post(`${this.path}/run`));
    let reply = await run();
    if (reply.status !== 409) return reply;

    this.refusedRuns += 1;
    const socket = await this.legacy(`end of run ${this.refusedRuns} of ${this.id}`, "");
    // The snapshot may have gone out before the socket was open.
    reply = await run();
    if (reply.status === 409 && (await socket.allow(closingSnapshot()))) reply = await run();
    await socket.close();
    if (reply.status !== 409) return reply;
    return this.stage.stop(broken(`"${label}" to start a run once the earlier run is over`, "409", reply.seq));
  }

  async delete(label: string): Promise<void> {
    await this.stage.json(label, remove(this.path), 200, Success);
  }

  /** Runs a command in the workspace, without the agent. Gives the event that has its output. */
  shell(command: string): Promise<ShellOutput> {
    return shellIn(this.stage, this.workspace, command);
  }

  /** A file in the workspace, as the controller finds it. By default, the file's name is the label. */
  file(name: string, label = name): Promise<string | undefined> {
    return this.stage.file(label, `${this.workspace}/${name}`);
  }

  /** The request that stores a message and starts no run. */
  noteRequest(label: string, rest = AWKWARD_TEXT): HttpRequest {
    return this.messageRequest(`note-${this.stage.nonce(label)} ${rest}`, false);
  }

  /** Stores a message and starts no run. Gives the message's unique text. */
  async note(label: string, rest = AWKWARD_TEXT): Promise<string> {
    await this.stage.json(label, this.noteRequest(label, rest), 200, Success);
    return `note-${this.stage.nonce(label)}`;
  }

  /**
   * Stores a note, the fence, and closes each socket once the note has arrived there.
   * Any earlier event should have arrived by then.
   */
  async fence(label: string, sockets: readonly Socket<Frame | Event>[]): Promise<void> {
    const text = await this.note(label);
    for (const socket of sockets) {
      await socket.until("a new message", carrying(text));
      await socket.close();
    }
  }

  /** Reads every page of the saved history, or of a search in it. */
  async history(label: string, search = "limit=100"): Promise<Event[]> {
    const events: Event[] = [];
    const cursors = new Set<string>();
    let cursor = "";
    while (true) {
      const { value: page, at } = await this.stage.json(
        label,
        get(`${this.path}/events/search?${search}${cursor}`),
        200,
        Page,
      );
      for (const event of page.items) events.push(event);
      const next = page.next_page_id;
      if (!next) return events;
      if (cursors.has(next) || cursors.size === MAX_PAGES) {
        await this.stage.stop(broken("a last page", `page ${cursors.size + 1}, which leads on to ${next}`, at));
      }
      cursors.add(next);
      cursor = `&page_id=${encodeURIComponent(next)}`;
    }
  }

  /** Opens the session socket and waits for its `sync` frame. A cursor of -1 asks for the whole history. */
  async session(label: string, cursor?: number): Promise<Socket<Frame>> {
    const path = `/sockets/session/${this.id}${cursor === undefined ? "" : `?after_seq=${cursor}`}`;
    const socket = await this.stage.socket(label, { path, headers: SESSION_HEADER }, Frame);
    await socket.until("a sync frame", (frame) => frame.type === "sync");
    return socket;
  }

  /** Opens the legacy socket, and waits for the snapshot that shows that the socket is subscribed. */
  async legacy(label: string, resend = "?resend_mode=all"): Promise<Socket<Event>> {
    const socket = await this.stage.socket(
      label,
      { path: `/sockets/events/${this.id}${resend}`, headers: SESSION_HEADER },
      Event,
    );
    await socket.until("a first event", () => true);
    return socket;
  }
}

/** The event in a frame of either socket, if the event is of a kind that could be stored. */
export function eventIn(frame: Frame | Event): Event | undefined {
  if (frame.type === undefined) return frame as Event;
  return frame.type === "durable" ? (frame.event as Event) : undefined;
}

/**
 * Makes a test for the frames of a legacy socket that was opened before a run.
 * The socket's first snapshot is a greeting,
 * and its second shows that the run is wholly over.
 */
export function closingSnapshot(): (event: Event) => boolean {
  let snapshots = 0;
  return ({ key }) => {
    if (key === "full_state") snapshots += 1;
    return snapshots > 1;
  };
}

/** Makes a test for a frame that has a message with this text. */
export function carrying(text: string): (frame: Frame | Event) => boolean {
  return (frame) => {
    const event = eventIn(frame);
    return event !== undefined && isMessageWith(event, text);
  };
}
