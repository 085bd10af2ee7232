/** The ways into and out of a conversation. Each promise is tried on each of them, unless table.ts says why not. */
import type { ModelApi, ModelRequest, Socket, Stage } from "../../kit/index.ts";
import { type Answer, calling, inText } from "../answers.ts";
import { Chat, message, model, type Setup } from "../client.ts";
import { type Event, type Frame, Success } from "../schemas.ts";

export interface Delivery {
  /** The question's whole text. */
  readonly cue: string;
  /** Whether the client asks for a run. */
  readonly run: boolean;
}

export interface Path {
  /** The path's part of a scenario's id. */
  readonly name: string;
  /** Begins a sentence, such as "In a fork". */
  readonly where: string;
  /** Whether the model is called from inside a tool, by a sub-agent. */
  readonly delegates: boolean;
  /** Starts a conversation whose agent can use the file editor, and gives it a question. */
  start(stage: Stage, settings: object, delivery: Delivery): Promise<Chat>;
  /** What the model must say before and after a promise's own answers, for those to take this path. */
  around(stage: Stage, cue: string): { before: Answer[]; after: Answer[] };
  /** Whether a request to the model has come by this path. */
  isTakenBy(request: ModelRequest): boolean;
}

const TOOLS = ["file_editor"];

async function byPost(stage: Stage, chat: Chat, { cue, run }: Delivery): Promise<Chat> {
  await stage.json("question", chat.messageRequest(cue, run), 200, Success);
  return chat;
}

async function startAndPost(stage: Stage, setup: Setup, delivery: Delivery): Promise<Chat> {
  return byPost(stage, await Chat.start(stage, setup), delivery);
}

/** The server chooses the API by the model's name. */
const MODELS: Record<ModelApi, object> = {
  "chat-completions": {},
  responses: { model: "openai/gpt-5" },
  messages: { model: "anthropic/claude-sonnet-4-5", base_url: "{{provider-url}}" },
};

function throughApi(name: string, where: string, api: ModelApi, stream: boolean): Path {
  const llm = { ...MODELS[api], stream };
  return {
    name,
    where,
    delegates: false,
    start: (stage, settings, delivery) => startAndPost(stage, { tools: TOOLS, llm, settings }, delivery),
    around: () => ({ before: [], after: [] }),
    isTakenBy: (request) => request.api === api && request.stream === stream,
  };
}

export const CHAT = throughApi("CHAT", "With chat completions", "chat-completions", false);
export const STREAM = throughApi("STREAM", "With streamed chat completions", "chat-completions", true);
export const RESPONSES = throughApi("RESPONSES", "With the Responses API", "responses", false);
export const RESPONSES_STREAM = throughApi("RESPONSES-STREAM", "With the streamed Responses API", "responses", true);
export const MESSAGES = throughApi("MESSAGES", "With the Messages API", "messages", false);
export const MESSAGES_STREAM = throughApi("MESSAGES-STREAM", "With the streamed Messages API", "messages", true);

export const CREATION: Path = {
  ...CHAT,
  name: "CREATION",
  where: "In a conversation that is created with an initial message",
  start: (stage, settings, { cue, run }) =>
    Chat.start(stage, { tools: TOOLS, settings: { ...settings, initial_message: { ...message(cue), run } } }),
};

function isRefusal(frame: Frame | Event): boolean {
  return frame.type === "error" || ("kind" in frame && frame.kind === "ServerErrorEvent");
}

/**
 * A message in a frame always asks for a run. So a question that asks for none is posted, and the socket then
 * connects and sends what is no message. Frames are handled in order, so the refusal shows that both were read.
 */
function throughSocket(
  name: string,
  where: string,
  open: (chat: Chat) => Promise<Socket<Frame> | Socket<Event>>,
): Path {
  return {
    ...CHAT,
    name,
    where,
    async start(stage, settings, delivery) {
      const chat = await Chat.start(stage, { tools: TOOLS, settings });
      if (!delivery.run) await byPost(stage, chat, delivery);
      const socket = await open(chat);
      if (delivery.run) {
        await socket.send(JSON.stringify(message(delivery.cue)));
        await stage.untilModelCalls(delivery.cue, 1);
      } else {
        await socket.send(JSON.stringify({ type: "auth", session_api_key: "{{session-key}}" }));
        await socket.send("not JSON");
        await socket.until("the refusal of a frame", isRefusal);
      }
      await socket.close();
      return chat;
    },
  };
}

export const SESSION = throughSocket("SESSION", "For a client of the session socket", (chat) =>
  chat.session("way in", -1),
);
export const LEGACY = throughSocket("LEGACY", "For a client of the legacy socket", (chat) => chat.legacy("way in"));

/** A question that asks for no run is in the source already, so that neither conversation may answer it. */
export const FORK: Path = {
  ...CHAT,
  name: "FORK",
  where: "In a fork",
  async start(stage, settings, delivery) {
    const source = await Chat.start(stage, { tools: TOOLS, settings });
    if (delivery.run) await source.note("source note");
    else await byPost(stage, source, delivery);
    const fork = await source.fork("fork");
    // A fork can lack its source's key for the model. FORK-ABILITY-001 judges that.
    await fork.act("switch", "switch_llm", { llm: await model(stage, "fork") });
    return delivery.run ? byPost(stage, fork, delivery) : fork;
  },
};

const SUBAGENT_PROMPT = "You are the scripted sub-agent.";

/** All conversations of a server share the names of sub-agents. */
function subagentName(stage: Stage): string {
  return `editor-${stage.nonce("sub-agent")}`;
}

/** Only the sub-agent has the file editor. Its task is the question's cue, so both agents follow one script. */
export const SUBAGENT: Path = {
  name: "SUBAGENT",
  where: "When the agent delegates to a sub-agent",
  delegates: true,
  start(stage, settings, delivery) {
    const definition = { name: subagentName(stage), tools: TOOLS, system_prompt: SUBAGENT_PROMPT };
    const setup = { tools: ["task_tool_set"], settings: { ...settings, agent_definitions: [definition] } };
    return startAndPost(stage, setup, delivery);
  },
  around: (stage, cue) => ({
    before: [calling("task", { subagent_type: subagentName(stage), prompt: cue })],
    after: [inText],
  }),
  isTakenBy: ({ system }) => system.includes(SUBAGENT_PROMPT),
};

export const PATHS: readonly Path[] = [
  SUBAGENT,
  CHAT,
  CREATION,
  SESSION,
  LEGACY,
  FORK,
  STREAM,
  RESPONSES,
  RESPONSES_STREAM,
  MESSAGES,
  MESSAGES_STREAM,
];
