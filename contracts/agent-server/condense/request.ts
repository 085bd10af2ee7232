import { all, each, edit, equal, type Observed, proof, rule, type Scenario, type Seen } from "../../kit/index.ts";
import { chatStatusIs, eventCountIs, httpStatusIs, wasServed } from "../checks.ts";
import { Chat, NO_SUCH_ID, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { history, startsWithEvents } from "../history.ts";
import { wellFormedRequests } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import { onConversation } from "../surface.ts";
import { say, scriptedModel, store, summarizing, text, thoughts } from "../usage/one-script.ts";
import { fromUser, requestTo, SUMMARY, transcriptIs } from "./transcript.ts";

const LAST_WORDS = "and never delete the backups";
const LONG_MESSAGE = `long message ${"with many words ".repeat(60)}${LAST_WORDS}`;

/** Of 14 events, half stay: the system prompt, the first message, the summary, and the last four. */
const CONDENSED = [
  ...fromUser("first task", SUMMARY, "newer question"),
  "thinks: newer thought",
  "result",
  "assistant: newer answer",
];
const FORGOTTEN = ["long message", "older question", "older answer", "an aside"];
const KEPT = ["first task", "newer question", "newer answer"];
const KINDS_FOR_THE_MODEL = ["SystemPromptEvent", "MessageEvent", "ActionEvent", "ObservationEvent"];
const UNABLE = { "no condenser": null, "idle condenser": { kind: "NoOpCondenser" } };

/** Which of these texts the request for a summary has. */
function summarized(record: Observed, texts: readonly string[]): Seen<string[]> {
  const { value, at } = requestTo(record, "condenser", 0);
  const sent = value.messages.map((message) => message.text).join("\n");
  return { value: texts.filter((each) => sent.includes(each)), at };
}

export const condenseOnRequest: Scenario = realScenario({
  id: "CONDENSE-REQUEST-001",
  title: "On request, a summary takes the place of the older events, also in a fork and after a restart",
  scope: "One condensation of a finished conversation with tool calls, and agents that cannot condense.",
  restarts: true,

  async drive(stage) {
    const agent = await scriptedModel(stage, "agent", [
      thoughts("older thought", "another thought"),
      text("older answer"),
      thoughts("newer thought"),
      ...["newer answer", "next answer", "late answer"].map(text),
    ]);
    const condenser = summarizing((await scriptedModel(stage, "condenser", [text(SUMMARY)])).llm);
    const chat = await Chat.start(stage, { llm: agent.llm, agent: { condenser } });
    await store(stage, chat, ["first task", LONG_MESSAGE]);
    await say(stage, chat, "older question", agent, 2);
    await store(stage, chat, ["an aside"]);
    await say(stage, chat, "newer question", agent, 2);

    await chat.history("before");
    await stage.request("condense", post(`${chat.path}/condense`));
    await chat.status("condense");
    await chat.history("after");

    const fork = await chat.fork("fork");
    await say(stage, chat, "next question", agent);
    // A fork has no key for the model.
    const ofFork = await scriptedModel(stage, "model of the fork", [text("an answer")]);
    await fork.act("switch", "switch_llm", { llm: ofFork.llm });
    await say(stage, fork, "to the fork", ofFork);

    for (const [name, condenser] of Object.entries(UNABLE)) {
      const unable = await Chat.start(stage, { name, agent: { condenser } });
      await stage.request(name, post(`${unable.path}/condense`));
      await unable.history(`${name} history`);
    }
    await stage.request("unknown", post(`/api/conversations/${NO_SUCH_ID}/condense`));

    await stage.restart();
    await say(stage, chat, "late question", agent);
  },

  rules: [
    noServerError(...Object.keys(UNABLE)),
    rule({
      name: "acknowledged",
      promise: "A request to condense a finished conversation is acknowledged, and the conversation stays finished",
      symptom: "A request to condense a finished conversation was refused, or changed the conversation's status",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("condense", "success", false), edit.field("condense:status", "execution_status", "idle")],
      check: (record) =>
        all(equal("the reply", record.body("condense", Anything), { success: true }), () =>
          chatStatusIs(record, "condense", "finished"),
        ),
    }),
    rule({
      name: "sends-summary",
      promise:
        "After a condensation, the model gets the first events, the summary and the latest events, and nothing else",
      symptom:
        "After a condensation, the model did not get exactly the first events, the summary and the latest events",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/condense")],
      wrongCases: [edit.replace("agent", SUMMARY, ""), edit.replace("agent", "first task", "older question")],
      check: (record) =>
        all(transcriptIs(requestTo(record, "agent", 4), [...CONDENSED, "user: next question"]), () =>
          wellFormedRequests(record),
        ),
    }),
    rule({
      name: "summarizes-what-goes",
      promise: "The condenser's model gets each message that the summary replaces, and none that stays",
      symptom: "The condenser's model lacked a message that its summary replaced, or got one that stayed",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("condenser", "an aside", "")],
      check: (record) => equal("the messages to summarize", summarized(record, [...FORGOTTEN, ...KEPT]), FORGOTTEN),
    }),
    rule({
      name: "summarizes-whole-messages",
      promise: "The condenser's model gets the whole of a user's message of 1,000 characters that the summary replaces",
      symptom: "The condenser's model did not get the whole of a long message that its summary replaced",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("condenser", "long message", `long message ${LAST_WORDS}`),
      wrongCases: [edit.replace("condenser", LAST_WORDS, "")],
      check: (record) => equal("the end of the long message", summarized(record, [LAST_WORDS]), [LAST_WORDS]),
    }),
    rule({
      name: "history-stays-whole",
      promise:
        "A condensation removes no event from the history, and adds one that has the summary and names what it replaces",
      symptom: "A condensation removed events from the history, or was not recorded with its summary",
      severity: "high",
      wrongCases: [edit.remove("after", "items.3"), edit.replace("after", SUMMARY, "")],
      check(record) {
        const before = history(record, "before").events;
        const after = history(record, "after");
        const forTheModel = before.filter(({ event }) => KINDS_FOR_THE_MODEL.includes(event.kind));
        const replaced = forTheModel.slice(2, -4).map(({ event }) => event.id);
        const value = after.events
          .filter(({ event }) => event.kind === "Condensation")
          .map(({ event }) => ({ summary: event.summary, replaces: [event.forgotten_event_ids].flat().sort() }));
        const expected = [{ summary: SUMMARY, replaces: replaced.sort() }];
        return all(startsWithEvents(before, after), equal("the condensations", { value, at: after.end }, expected));
      },
    }),
    rule({
      name: "fork-has-summary",
      promise: "A fork of a condensed conversation sends its model the summary, and not the events that it replaced",
      symptom: "A fork of a condensed conversation did not send its model the summary in place of the old events",
      severity: "medium",
      wrongCases: [edit.replace("model of the fork", SUMMARY, "older question")],
      check: (record) => transcriptIs(requestTo(record, "model of the fork", 0), [...CONDENSED, "user: to the fork"]),
    }),
    rule({
      name: "survives-restart",
      promise:
        "After a restart, a condensed conversation sends the model the summary, and not the events that it replaced",
      symptom: "After a restart, a condensed conversation did not send the summary in place of the old events",
      severity: "medium",
      wrongCases: [edit.replace("agent", SUMMARY, "older question", { index: -1 })],
      check: (record) =>
        transcriptIs(requestTo(record, "agent", 5), [
          ...CONDENSED,
          "user: next question",
          "assistant: next answer",
          "user: late question",
        ]),
    }),
    rule({
      name: "refuses-without-condenser",
      promise: "A request to condense gets 409 and stores nothing if the agent has no summarizing condenser",
      symptom: "A request to condense for an agent with no summarizing condenser did not get 409, or stored an event",
      severity: "low",
      status: "proposed",
      basis: "docs",
      wrongCases: [{ release: "1.57.0" }, edit.status("idle condenser", 200)],
      check: (record) =>
        all(
          each(Object.keys(UNABLE), (name) =>
            all(httpStatusIs(record, name, 409), () =>
              eventCountIs(record, `${name} history`, "CondensationRequest", 0),
            ),
          ),
          () => eventCountIs(record, "after", "CondensationRequest", 1),
        ),
    }),
    rule({
      name: "unknown-conversation",
      promise: "A request to condense a conversation that does not exist gets 404",
      symptom: "A request to condense an unknown conversation did not get 404",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("unknown", 200)],
      check: (record) =>
        all(httpStatusIs(record, "unknown", 404), proof("a condensation", wasServed(record, "condense", "success"))),
    }),
  ],
});
