/** Stores that are planted while the server is down, in the form in which release 1.29.0 wrote them. */
import {
  all,
  each,
  equal,
  type FileEdit,
  rule,
  type Scenario,
  type Seen,
  type Stage,
  scenario,
} from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { completesTurn, hasText, httpStatusIs } from "../checks.ts";
import { Chat, get, isMessageWith, model } from "../client.ts";
import { history } from "../history.ts";
import { lastRequestHas, wellFormedRequests } from "../model-requests.ts";
import { Count, Page } from "../schemas.ts";

const eventId = (number: string): string => `00000000-0000-4000-8000-0000000${number}`;
const part = (text: string): object => ({ cache_prompt: false, type: "text", text });

function said(role: "user" | "assistant", text: string): object {
  const llm_message = { role, content: [part(text)], thinking_blocks: [] };
  return {
    source: role === "user" ? "user" : "agent",
    llm_message,
    activated_skills: [],
    extended_content: [],
    kind: "MessageEvent",
  };
}

const PROMPT = { source: "agent", system_prompt: part("You are an agent."), tools: [], kind: "SystemPromptEvent" };
const CALL = { tool_name: "finish", tool_call_id: "call_old" };
const TURN = [
  PROMPT,
  said("user", "old-question"),
  { source: "environment", key: "execution_status", value: "running", kind: "ConversationStateUpdateEvent" },
  {
    source: "agent",
    thought: [],
    thinking_blocks: [],
    action: { message: "old-answer", kind: "FinishAction" },
    ...CALL,
    tool_call: { id: CALL.tool_call_id, name: "finish", arguments: '{"message": "old-answer"}', origin: "completion" },
    llm_response_id: "chatcmpl-0",
    security_risk: "UNKNOWN",
    kind: "ActionEvent",
  },
  {
    source: "environment",
    ...CALL,
    observation: { content: [part("old-answer")], is_error: false, kind: "FinishObservation" },
    action_id: eventId("00003"),
    kind: "ObservationEvent",
  },
  { source: "environment", key: "execution_status", value: "finished", kind: "ConversationStateUpdateEvent" },
];

/** Plants a conversation with one turn, followed by `repeated` numbered messages. */
async function plant(stage: Stage, repeated: number): Promise<Chat> {
  const hex = stage.nonce("id") + stage.nonce("more");
  const id = hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const chat = new Chat(stage, id, `{{storage}}/workspace/${hex}`);
  // A stored key is encrypted, so the planted model has no key. The scenario gives the key by a change of model.
  const llm = await model(stage, "agent", {
    api_key: undefined,
    stream: false,
    drop_params: true,
    modify_params: true,
    reasoning_effort: "high",
    litellm_extra_body: {},
  });
  const shared = {
    agent: {
      llm,
      tools: [],
      include_default_tools: ["FinishTool", "ThinkTool"],
      system_prompt_filename: "system_prompt.j2",
      tool_concurrency_limit: 1,
      kind: "Agent",
    },
    workspace: { working_dir: chat.workspace, kind: "LocalWorkspace" },
    confirmation_policy: { kind: "NeverConfirm" },
    max_iterations: 500,
    stuck_detection: true,
  };
  const file = (path: string, value: object, more = {}): FileEdit => ({
    kind: "plant",
    path: `${chat.folder}/${path}`,
    text: JSON.stringify(value),
    ...more,
  });
  const event = (value: object, from: number, count: number): FileEdit =>
    file(
      `events/event-{{n}}-${eventId("{{n}}")}.json`,
      { id: eventId("{{n}}"), timestamp: "2026-06-01T09:00:00.0{{n}}", ...value },
      { from, count },
    );
  await stage.restart(
    file("meta.json", {
      ...shared,
      id: hex,
      secrets: {},
      tags: {},
      autotitle: false,
      created_at: "2026-06-01T09:00:00Z",
      updated_at: "2026-06-01T09:00:00Z",
    }),
    file("base_state.json", {
      ...shared,
      id,
      persistence_dir: chat.folder,
      execution_status: "finished",
      last_user_message_id: eventId("00001"),
    }),
    ...TURN.map((value, index) => event(value, index, 1)),
    event(said("user", "old-note-{{n}}"), TURN.length, repeated),
  );
  return chat;
}

export const oldStore: Scenario = scenario({
  id: "STORE-OLD-001",
  title: "A conversation that an old release stored can be opened",
  scope: "One finished turn in the files of release 1.29.0, whose events name no parent.",
  profile: "own-settings",
  stoppedBy: ["restart-loses-conversation"],
  restarts: true,
  async drive(stage) {
    const chat = await plant(stage, 0);
    await chat.history("before");
    await chat.act("switch", "switch_llm", { llm: await model(stage, "new") });
    await chat.tryTurn("turn", inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "history-opens",
      promise: "A conversation that release 1.29.0 stored has its old events, and can finish a new turn",
      symptom: "A conversation that release 1.29.0 stored lacked its old events, or could not finish a new turn",
      severity: "high",
      basis: "safety",
      wrongCases: ["restart-loses-event"],
      check(record) {
        const { events, end } = history(record, "before");
        const idAt = (index: number): Seen<unknown> => ({ value: events[index]?.event.id, at: end });
        return all(
          each(TURN, (_, index) => equal(`as event ${index}`, idAt(index), eventId(`0000${index}`))),
          hasText(record, "saved", "old-question"),
          completesTurn(record, "turn"),
        );
      },
    }),
    rule({
      name: "model-gets-old-history",
      promise: "In a conversation that release 1.29.0 stored, the next model request has the old turn",
      symptom: "In a conversation that release 1.29.0 stored, the model did not get the old turn",
      severity: "high",
      basis: "safety",
      wrongCases: ["old-events-not-sent"],
      check: (record) => all(lastRequestHas(record, "turn", "old-question", "old-answer"), wellFormedRequests(record)),
    }),
  ],
});

const MANY = 1500;

export const largeStore: Scenario = scenario({
  id: "STORE-LARGE-001",
  title: "A large stored conversation can be opened",
  scope:
    "A conversation of 1,500 events: a count, a search for one message, one more message, and the newest two messages.",
  profile: "own-settings",
  runs: 0,
  stoppedBy: ["restart-loses-conversation"],
  restarts: true,
  async drive(stage) {
    const chat = await plant(stage, MANY - TURN.length);
    await stage.json("count", get(`${chat.path}/events/count?source=user`), 200, Count);
    await chat.history("middle", "body=old-note-01000");
    await stage.request("post", chat.messageRequest("one-more", false));
    await stage.request("newest", get(`${chat.path}/events/search?sort_order=TIMESTAMP_DESC&source=user&limit=2`));
  },
  rules: [
    rule({
      name: "all-there",
      promise:
        "In a stored conversation of 1,500 events, the events are counted and found, and a new message follows the last old event",
      symptom: "In a stored conversation of 1,500 events, events were miscounted or lost, or a new one was misplaced",
      severity: "high",
      basis: "safety",
      wrongCases: ["loads-first-thousand"],
      check(record) {
        const { value, at } = record.body("newest", Page);
        const newest = ["one-more", `old-note-0${MANY - 1}`].map((text, index) =>
          value.items.slice(index, index + 1).some((event) => isMessageWith(event, text)),
        );
        return all(
          equal("as the number of the user's messages", record.body("count", Count), MANY - TURN.length + 1),
          hasText(record, "middle", "old-note-01000"),
          httpStatusIs(record, "post", 200),
          equal("whether the two newest are the new message and the last old message:", { value: newest, at }, [
            true,
            true,
          ]),
        );
      },
    }),
  ],
});
