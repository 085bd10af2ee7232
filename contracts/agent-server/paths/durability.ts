import {
  all,
  broken,
  edit,
  equal,
  type Finding,
  HOLDS,
  type ModelCall,
  type ModelRequest,
  type Observed,
  rule,
  type Seen,
  unobserved,
} from "../../kit/index.ts";
import { type Answer, answerTo, inText } from "../answers.ts";
import { chatStatusIs, completesTurn, entryNumberOf, fileHas, hasText } from "../checks.ts";
import { cueOf, history, holdsTurn, startsWithEvents } from "../history.ts";
import { Success } from "../schemas.ts";
import type { Guarantee } from "./cross.ts";
import { creating, letTimePass, scriptTurn } from "./turns.ts";

/** Each API has its own form of reasoning, which the server must store too. */
const afterReasoning: Answer = (text) => ({ kind: "text", text, reasoning: "The file is there." });

function noCallBeforeQuestion(record: Observed): Finding {
  const asked = entryNumberOf(record, "request", "next");
  const early = record.modelCalls().find(({ value, at }) => value.cue === cueOf(record, "note") && at < asked);
  return early ? broken("no model call for the unanswered message", "a call", early.at, asked) : HOLDS;
}

function firstCallOf(record: Observed, turn: string): Seen<ModelCall> {
  const cue = cueOf(record, turn);
  return record.modelCalls().find(({ value }) => value.cue === cue) ?? unobserved(`a model call for "${turn}"`);
}

function settingsOf({ api, model, stream, tools }: ModelRequest): object {
  return { api, model, stream, tools };
}

/** The first model call after the restart is made as the first call before it was, and has the earlier messages. */
function callsModelAsBefore(record: Observed): Finding {
  const before = record.modelRequest(firstCallOf(record, "turn")).value;
  const call = firstCallOf(record, "next");
  const { value: after, at } = record.modelRequest(call);
  // The server may join the user's messages that follow each other.
  const said = after.messages
    .filter(({ role }) => role !== "tool")
    .flatMap(({ text }) => text.match(/(question|answer)-[0-9a-f]+/g) ?? []);
  const question = cueOf(record, "turn");
  const expected = [question, answerTo(question), cueOf(record, "note"), cueOf(record, "next")];
  return all(
    equal("whether the call has the key:", { value: call.value.authorized, at }, true),
    equal("a call with", { value: settingsOf(after), at }, settingsOf(before)),
    equal("the questions and answers", { value: said, at }, expected),
  );
}

export const durability: Guarantee = {
  family: "STORE",
  number: "001",
  title: "a turn survives a kill, and the conversation goes on as before",
  scope:
    "A turn with a file edit, a message with no run, a kill, and a second such turn, whose question is posted. No write comes just before the kill.",
  restarts: true,
  // No model call is held. A scenario keeps its share of runs while it waits, which would split the shared restart.
  runs: 0,

  async drive(stage, path) {
    const first = await scriptTurn(stage, path, "turn", [creating(stage, "first"), afterReasoning]);
    const chat = await path.start(stage, {}, { cue: first.cue, run: true });
    await chat.settle("turn", first.cue, { calls: first.calls });
    await stage.json("note", chat.messageRequest(await chat.script("note", inText), false), 200, Success);
    await chat.history("before");

    await stage.restart();
    await chat.history("after");
    // A read may be served from the files alone. A socket makes the server load the conversation.
    await (await chat.legacy("socket", "")).close();
    await letTimePass(stage);
    await chat.status("restart");

    const next = await scriptTurn(stage, path, "next", [creating(stage, "second"), inText]);
    await stage.json("next", chat.messageRequest(next.cue, true), 200, Success);
    await chat.settle("next", next.cue, { calls: next.calls, patient: true });
    await chat.file("second");
    await chat.history("saved");
  },

  rules: [
    rule({
      name: "history-survives",
      promise: "every event that a client has read is there once and unchanged after a kill",
      symptom: "an event that a client had read was lost, changed or repeated after a kill",
      severity: "high",
      wrongCases: [edit.remove("after", "items.1"), edit.replace("after", "answer-{{nonce:turn}}", "")],
      check: (record) =>
        all(
          startsWithEvents(history(record, "before").events, history(record, "after")),
          () => holdsTurn(record, "turn", history(record, "after")),
          () => hasText(record, "after", cueOf(record, "note")),
        ),
    }),
    rule({
      name: "restart-starts-no-run",
      promise: "a restart starts no run, though the last message has no answer",
      symptom: "a restart started a run that no client had asked for",
      severity: "high",
      wrongCases: [edit.field("restart:status", "execution_status", "running")],
      check: (record) => all(noCallBeforeQuestion(record), () => chatStatusIs(record, "restart", "idle")),
    }),
    rule({
      name: "goes-on",
      promise: "a turn after a kill has the earlier messages, the same model and key, and tools that still work",
      symptom: "a turn after a kill lacked the earlier messages, the model, its key or working tools",
      severity: "high",
      wrongCases: [
        edit.text("second", null),
        edit.replace("next", "answer-{{nonce:turn}}", "", { kind: "model-call" }),
        edit.field("next", "model", "another", { kind: "model-call" }),
      ],
      check: (record) =>
        all(
          completesTurn(record, "next"),
          () => callsModelAsBefore(record),
          () => fileHas(record, "second", "x"),
        ),
    }),
  ],
};
