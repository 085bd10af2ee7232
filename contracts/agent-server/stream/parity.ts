/** Streaming as a client of REST and the legacy socket sees it. */
import { all, each, equal, type Finding, type Observed, rule, type Scenario, unobserved } from "../../kit/index.ts";
import { answerTo, byFinishing, inText, running, thinking } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { completesTurn, eventCountIs, fileHas, httpStatusIs } from "../checks.ts";
import { Chat, isMessageWith, model, post, RETRYING } from "../client.ts";
import { cueOf, history } from "../history.ts";
import { lastRequestHas } from "../model-requests.ts";
import { Event, SideAnswer } from "../schemas.ts";
import { streamed, streaming } from "./pieces.ts";

/**
 * A client joins the deltas of a turn.
 * The client can start again only where an event tells it to, or a delta's `attempt` changes.
 */
function joined(record: Observed, turn: string): Finding {
  const frames = record.frames(turn, Event);
  const lastDelta = frames.findLastIndex(({ value }) => value.kind === "StreamingDeltaEvent");
  const attempt = frames[lastDelta]?.value.attempt;
  const from = frames
    .slice(0, Math.max(lastDelta, 0))
    .findLastIndex(({ value }) => /Reset|Abort|Retry/.test(value.kind));
  const deltas = frames
    .slice(from + 1)
    .filter(({ value }) => value.kind === "StreamingDeltaEvent" && value.attempt === attempt);
  const at = deltas[0]?.at ?? frames[0]?.at ?? unobserved("a frame");
  return equal(
    "deltas that join to",
    { value: deltas.map(({ value }) => value.content ?? "").join(""), at },
    streamed(answerTo(cueOf(record, turn))),
  );
}

export const legacyDeltas: Scenario = chatScenario({
  id: "STREAM-LEGACY-001",
  title: "Deltas on the legacy socket add up to the stored message",
  scope: "One stream from the model that succeeds, and one that is dropped and retried.",
  async drive(stage) {
    const chat = await Chat.start(stage, { llm: { stream: true, ...RETRYING } });
    const turns = { plain: [streaming()], retried: [streaming("drop"), streaming()] };
    for (const [turn, replies] of Object.entries(turns)) {
      const socket = await chat.legacy(turn, "");
      await chat.tryTurn(turn, ...replies);
      await chat.fence(`${turn}:fence`, [socket]);
    }
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "stored-whole",
      promise: "A streamed answer is stored once and whole, with no text from a failed attempt",
      symptom: "A streamed answer was not stored once and whole, or had text from a failed attempt",
      severity: "high",
      basis: "docs",
      wrongCases: ["retry-keeps-text", "stream-splits-characters"],
      check(record) {
        const { events, end } = history(record, "saved");
        return each(["plain", "retried"], (turn) => {
          const answer = answerTo(cueOf(record, turn));
          const value = events
            .filter(({ event }) => isMessageWith(event, answer))
            .map(({ event }) => event.llm_message?.content.map(({ text }) => text).join(""));
          return equal(`for "${turn}" the stored answers`, { value, at: end }, [streamed(answer)]);
        });
      },
    }),
    rule({
      name: "deltas-add-up",
      promise: "On the legacy socket, the deltas of a stream that was not retried join to the answer's text",
      symptom: "On the legacy socket, the deltas of a streamed answer did not join to the answer's text",
      severity: "medium",
      basis: "docs",
      wrongCases: ["delta-lost"],
      check: (record) => joined(record, "plain"),
    }),
    rule({
      name: "retry-can-be-told",
      promise: "After a stream is retried, a client of the legacy socket can tell which deltas to keep",
      symptom: "After a retried model call, a client of the legacy socket could not tell which deltas to discard",
      severity: "medium",
      status: "proposed",
      basis: "safety",
      wrongCases: ["retry-keeps-attempt"],
      check: (record) => joined(record, "retried"),
    }),
  ],
});

export const streamingParity: Scenario = chatScenario({
  id: "STREAM-PARITY-001",
  title: "Tools, side questions and condensation also work with streaming on",
  scope:
    "With streaming on: tool calls whose arguments come in pieces, a side question (`ask_agent`), and condensation.",
  async drive(stage) {
    const llm = await model(stage, "condenser", { stream: true });
    const condenser = { kind: "LLMSummarizingCondenser", llm, max_size: 100, keep_first: 2 };
    const chat = await Chat.start(stage, { tools: ["terminal"], llm: { stream: true }, agent: { condenser } });
    await chat.tryTurn(
      "tools",
      running("printf 'naïve 東京' > written"),
      ...["a", "b", "c"].map(thinking),
      byFinishing,
    );
    await chat.file("written");
    await stage.request("side", post(`${chat.path}/ask_agent`, { question: await chat.script("side", inText) }));
    // The condenser's request has its own model's name, and may quote any question.
    for (const cue of [`scripted-${stage.nonce("model/condenser")}`, `question-${stage.nonce("tools")}`])
      await stage.script("summary", cue, [], { otherwise: inText("the-summary") });
    await stage.request("condense", post(`${chat.path}/condense`));
    await chat.tryTurn("next", inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "tools-work",
      promise: "A streamed tool call runs with its whole arguments",
      symptom: "A streamed tool call did not run with its whole arguments",
      severity: "high",
      basis: "docs",
      wrongCases: ["stream-loses-arguments"],
      check: (record) => all(fileHas(record, "written", "naïve 東京"), completesTurn(record, "tools")),
    }),
    rule({
      name: "side-question-works",
      promise: "With streaming on, a side question (`ask_agent`) gets the model's answer",
      symptom: "With streaming on, a side question (`ask_agent`) did not get the model's answer",
      severity: "medium",
      basis: "docs",
      wrongCases: ["side-question-cannot-stream"],
      check(record) {
        const { value, at } = record.body("side", SideAnswer);
        return equal("the answer", { value: value.response, at }, answerTo(cueOf(record, "side")));
      },
    }),
    rule({
      name: "condensing-works",
      promise: "With streaming on, condensation stores a summary, and the next model request has the summary",
      symptom: "With streaming on, a condensation stored no summary, or the model did not get the summary",
      severity: "high",
      basis: "docs",
      wrongCases: ["condenser-cannot-stream"],
      check: (record) =>
        all(
          httpStatusIs(record, "condense", 200),
          eventCountIs(record, "saved", "Condensation", 1),
          lastRequestHas(record, "next", "the-summary"),
        ),
    }),
  ],
});
