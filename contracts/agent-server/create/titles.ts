import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type ModelReply,
  type Observed,
  proof,
  rule,
  type Scenario,
} from "../../kit/index.ts";
import { failing } from "../answers.ts";
import { Chat, get } from "../client.ts";
import { requestsTo, requestTo } from "../condense/transcript.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation } from "../schemas.ts";
import { creationField } from "../surface.ts";
import { scriptedModel, store, text } from "../usage/one-script.ts";
import { shows } from "./shown.ts";

const MESSAGE = `Plan a trip to 東京 ${"and back ".repeat(6)}again`;
const cut = (title: string): string => `${title.slice(0, 47)}...`;

interface Case {
  readonly reply: ModelReply;
  readonly title: string;
  readonly prompt?: string;
  readonly stream?: boolean;
}

const CASES = {
  plain: { reply: text("<think>Hm.</think> 🚀 A trip\n"), title: "🚀 A trip" },
  streaming: { reply: text("A streamed trip"), title: "A streamed trip", stream: true },
  placed: {
    reply: text("t".repeat(51)),
    title: cut("t".repeat(51)),
    prompt: "In {max_length}: {conversation_content}!",
  },
  failing: { reply: failing(500)(""), title: cut(MESSAGE), prompt: "Name it." },
} satisfies Record<string, Case>;

function hasTitle(record: Observed, name: keyof typeof CASES): Finding {
  return shows(record, `${name}:status`, { title: CASES[name].title });
}

export const titles: Scenario = realScenario({
  id: "CREATE-TITLE-001",
  title: "A conversation gets its title from its first message",
  scope: "The fields `autotitle` and `prompt`, with the agent's own model. No run is started.",

  async drive(stage) {
    const unasked = await scriptedModel(stage, "off model", [text("A title")]);
    const untitled = await Chat.start(stage, { name: "off", llm: unasked.llm, settings: { autotitle: false } });
    await store(stage, untitled, [MESSAGE]);

    for (const [name, { reply, prompt, stream = false }] of Object.entries<Case>(CASES)) {
      const { llm } = await scriptedModel(stage, `${name} model`, [reply]);
      const chat = await Chat.start(stage, {
        name,
        llm: { ...llm, stream },
        settings: { autotitle: undefined, prompt },
      });
      await store(stage, chat, [MESSAGE]);
      await stage.poll(`${name} title`, get(chat.path), Conversation, undefined, ({ title }) => Boolean(title));
      await store(stage, chat, ["A second message"]);
      await chat.status(name);
    }
    await untitled.status("off");
  },

  rules: [
    rule({
      name: "from-model-once",
      promise:
        "By default, the model is asked once for a title, which is kept without its reasoning and cut to 50 characters",
      symptom: "A conversation's title was not asked for once, or was not the model's answer cut to 50 characters",
      severity: "low",
      basis: "docs",
      judges: [creationField("autotitle")],
      wrongCases: [edit.field("plain:status", "title", null), edit.repeat("plain model")],
      check: (record) =>
        each(["plain", "placed"] as const, (name) =>
          all(hasTitle(record, name), modelCallCountIs(record, `${name} model`, 1)),
        ),
    }),
    rule({
      name: "with-streaming",
      promise: "A conversation whose model streams gets its title from the model",
      symptom: "A conversation whose model streams did not get its title from the model",
      severity: "low",
      wrongCases: [edit.field("streaming:status", "title", cut(MESSAGE))],
      check: (record) => hasTitle(record, "streaming"),
    }),
    rule({
      name: "falls-back-to-message",
      promise:
        "If the call for a title fails, the title is the start of the first message, and the conversation stays idle",
      symptom: "After a failed call for a title, the title was not the message's start, or the status was not idle",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.field("failing:status", "title", null),
        edit.field("failing:status", "execution_status", "error"),
      ],
      check: (record) =>
        all(hasTitle(record, "failing"), shows(record, "failing:status", { execution_status: "idle" })),
    }),
    rule({
      name: "none-if-off",
      promise: "With `autotitle: false`, the model is asked for no title, and the conversation gets none",
      symptom: "A title was asked for or set despite `autotitle: false`",
      severity: "low",
      basis: "docs",
      judges: [creationField("autotitle")],
      wrongCases: [edit.field("off:status", "title", "A title")],
      check: (record) =>
        all(
          shows(record, "off:status", { title: null }),
          modelCallCountIs(record, "off model", 0),
          proof("a call for another conversation's title", requestsTo(record, "plain model").length > 0),
        ),
    }),
    rule({
      name: "uses-prompt",
      promise:
        "The call for a title has the creation's `prompt`, with the first message in its placeholder or else at its end",
      symptom: "The model call for a title lacked the creation's `prompt` or the first message",
      severity: "low",
      basis: "docs",
      judges: [creationField("prompt")],
      wrongCases: [
        edit.replace("placed model", "In 50", "In {max_length}"),
        edit.replace("failing model", "again", ""),
      ],
      check(record) {
        const placed = requestTo(record, "placed model", 0);
        const appended = requestTo(record, "failing model", 0);
        const lines = appended.value.messages.flatMap((message) => message.text.split("\n"));
        return all(
          equal("the request", { ...placed, value: placed.value.messages }, [
            { role: "user", text: `In 50: ${MESSAGE}!` },
          ]),
          equal("the first and the last line", { ...appended, value: [lines[0], lines.at(-1)] }, ["Name it.", MESSAGE]),
        );
      },
    }),
  ],
});
