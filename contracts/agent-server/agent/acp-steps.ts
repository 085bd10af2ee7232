/** Conversations whose agent is the scenario's own ACP program. */
import { type Observed, type Seen, type Stage, shape, type TypeOf } from "../../kit/index.ts";
import { Chat, get, isMessageWith, post, shellIn, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { Conversation, type Event, Page, Success } from "../schemas.ts";
import { ACP_PROGRAM } from "./acp-program.ts";
import { AnyObject } from "./reading.ts";

export const MODELS = [
  { model_id: "small", name: "Small", description: "Quick" },
  { model_id: "large", name: "Large", description: null },
];

/** Lays out the program beside a link to the server's own Python, which is the parent of the server's shell. */
export async function installProgram(stage: Stage): Promise<void> {
  await writeFiles(stage, workspaceOf(stage, "acp"), { "agent.py": ACP_PROGRAM });
  await shellIn(stage, workspaceOf(stage, "acp"), 'ln -s "$(readlink /proc/$PPID/exe)" python');
}

function logPath(stage: Stage, name: string): string {
  return `${workspaceOf(stage, "acp")}/${name}.log`;
}

/** The command of a program that has a log of this name. */
export function commandFor(stage: Stage, name: string): string[] {
  const folder = workspaceOf(stage, "acp");
  return [`${folder}/python`, "-IS", `${folder}/agent.py`, logPath(stage, name)];
}

export async function readLog(stage: Stage, name: string, label = `${name} log`): Promise<void> {
  await stage.file(label, logPath(stage, name));
}

/** Reads one line for each process of this log that still runs. */
export async function readSurvivors(stage: Stage, name: string, label: string): Promise<void> {
  const folder = workspaceOf(stage, "acp");
  const pids = `sed -n 's/.*"pid": \\([0-9]*\\).*/\\1/p' ${name}.log`;
  await shellIn(stage, folder, `for pid in $(${pids}); do test -e /proc/$pid/exe && echo alive; done > survivors`);
  await stage.file(label, `${folder}/survivors`);
}

function endsTurn({ kind }: Event): boolean {
  return kind === "ObservationEvent" || kind === "ConversationErrorEvent";
}

export class AcpChat {
  private constructor(
    private readonly stage: Stage,
    readonly chat: Chat,
  ) {}

  /** The name is also that of the program's log. */
  static async start(stage: Stage, name: string, agent: object = {}, settings: object = {}): Promise<AcpChat> {
    const workspace = workspaceOf(stage, name);
    const request = post("/api/conversations", {
      agent: { kind: "ACPAgent", acp_command: commandFor(stage, name), ...agent },
      workspace: { working_dir: workspace },
      autotitle: false,
      ...settings,
    });
    const { value } = await stage.json(`${name}:create`, request, 201, Conversation);
    return new AcpChat(stage, new Chat(stage, value.id, workspace));
  }

  /** Stores the text and starts a run. The text is also the label. */
  async send(text: string): Promise<void> {
    await this.stage.json(text, this.chat.messageRequest(text, false), 200, Success);
    await this.chat.resume(`${text}:run`);
  }

  /** Waits for an event that comes after the user's message with this text. */
  async untilEvent(text: string, what: string, matches: (event: Event) => boolean): Promise<void> {
    const latest = get(`${this.chat.path}/events/search?sort_order=TIMESTAMP_DESC&limit=50`);
    await this.stage.poll("wait for the agent", latest, Page, what, ({ items }) => {
      const message = items.findIndex((event) => event.source === "user" && isMessageWith(event, text));
      return message >= 0 && items.slice(0, message).some(matches);
    });
  }

  /** Waits for the end of the run that answers this text. Rules read its status with `chatStatusIs`. */
  async settle(text: string): Promise<void> {
    await this.untilEvent(text, "the end of the turn", endsTurn);
    const isOver = ({ execution_status: status }: Conversation): boolean => !["running", "idle"].includes(status);
    await this.stage.poll(`${text}:status`, get(this.chat.path), Conversation, "the end of the run", isOver);
  }

  async turn(text: string): Promise<void> {
    await this.send(text);
    await this.settle(text);
  }

  /** Sends a text that begins with `wait`, and returns while the program is in the middle of a tool call. */
  async hold(text: string): Promise<void> {
    await this.send(text);
    await this.untilEvent(text, "the agent's tool call", ({ kind }) => kind === "ACPToolCallEvent");
  }

  async switchModel(label: string, model: string): Promise<void> {
    await this.stage.request(label, post(`${this.chat.path}/switch_acp_model`, { model }));
  }
}

const Line = shape("line of the program's log", {
  method: "string",
  params: {
    "prompt?": [{ "text?": "string" }],
    "outcome?": { outcome: "string", "optionId?": "string" },
    "sessionId?": "string",
    "value?": "string",
    "modeId?": "string",
    "cwd?": "string",
    "mcpServers?": [AnyObject],
    "token?": "string",
    "keys?": ["string"],
  },
});
type Line = TypeOf<typeof Line>;

function linesOf(record: Observed, label: string): Seen<Line[]> {
  const { value, at } = record.found(label);
  const lines = (value ?? "").split("\n").filter((line) => line !== "");
  return { value: lines.map((line) => record.parse(line, Line, at).value), at };
}

/** The parameters of each message with this method in a log. */
export function received(record: Observed, label: string, method: string): Seen<Line["params"][]> {
  const { value, at } = linesOf(record, label);
  return { value: value.filter((line) => line.method === method).map(({ params }) => params), at };
}

/** The calls of the session in a log, each with the prompt, the model or the mode that it names. */
export function sessionCalls(record: Observed, label: string, ...methods: string[]): Seen<string[]> {
  const { value, at } = linesOf(record, label);
  const calls = value
    .map(({ method, params }) => ({ name: method.replace("session/", ""), params }))
    .filter(({ name }) => methods.includes(name))
    .map(({ name, params }) => `${name} ${params.prompt?.[0]?.text ?? params.value ?? params.modeId ?? ""}`.trim());
  return { value: calls, at };
}

/** For a good case: a log in which the program got just these prompts. */
export function logOfPrompts(...texts: string[]): string {
  return texts.map((text) => JSON.stringify({ method: "session/prompt", params: { prompt: [{ text }] } })).join("\n");
}
