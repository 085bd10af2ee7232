/** Streamed answers on the session socket. */
import {
  all,
  broken,
  each,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  rule,
  type Scenario,
} from "../../kit/index.ts";
import { answerTo, failing, inText } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { showsText } from "../checks.ts";
import { Chat, carrying, isMessageWith, RETRYING } from "../client.ts";
import { cueOf, history } from "../history.ts";
import { Frame } from "../schemas.ts";
import { streamed, streaming } from "./pieces.ts";

const TURNS = ["plain", "dropped", "overloaded"];

/**
 * The deltas of the last attempt join to the stored answer.
 * The protocol lets deltas be lost, but a quiet local socket must lose none.
 */
function addsUp(record: Observed, turn: string): Finding {
  const answer = answerTo(cueOf(record, turn));
  const { events, end } = history(record, "saved");
  const stored = events.find(({ event }) => isMessageWith(event, answer));
  if (!stored) return broken(`a stored answer to "${turn}"`, "none", end);
  const deltas = record
    .frames("live", Frame)
    .flatMap(({ value, at }) =>
      value.type === "delta" && value.item_id === stored.event.id ? [{ ...value, at }] : [],
    );
  const last = deltas.filter(({ attempt }) => attempt === Math.max(...deltas.map((each) => each.attempt)));
  const at = last[0]?.at ?? stored.at;
  return all(
    equal(`for "${turn}" the deltas`, { value: last.map(({ content }) => content).join(""), at }, streamed(answer)),
    equal(
      "their order",
      { value: last.map(({ order }) => order), at },
      last.map((_, index) => index),
    ),
  );
}

function endsOnce(record: Observed): Finding {
  const frames = record.frames("live", Frame);
  const items = new Set(frames.flatMap(({ value }) => (value.type === "item_started" ? [value.item_id] : [])));
  return each([...items], (id) => {
    const own = frames.filter(({ value }) =>
      "item_id" in value ? value.item_id === id : value.type === "durable" && value.event.id === id,
    );
    const ends = own.filter(({ value }) => value.type === "durable" || value.type === "item_aborted");
    if (ends.length !== 1)
      return broken("one end of the item", `${ends.length}`, own[0]?.at, ...ends.map(({ at }) => at));
    const after = own.find(({ value, at }) => at > (ends[0]?.at ?? 0) && value.type === "item_started");
    return after ? broken("nothing of an item after its end", after.value.type, ends[0]?.at, after.at) : HOLDS;
  });
}

export const streamedItems: Scenario = chatScenario({
  id: "STREAM-ITEMS-001",
  title: "On the session socket, the deltas of a streamed answer add up, and each streamed item ends once",
  scope:
    "Streams from the model that are split inside characters, retried after a dropped connection and after an error event, failed for good, and interrupted. The session socket is watched.",
  async drive(stage) {
    const chat = await Chat.start(stage, { llm: { stream: true, ...RETRYING } });
    const live = await chat.session("live", -1);
    await chat.tryTurn("plain", streaming());
    await chat.tryTurn("dropped", streaming("drop"), streaming());
    await chat.tryTurn("overloaded", streaming("error"), streaming());
    await chat.tryTurn("failed", streaming("drop"), failing(400));
    const cue = await chat.hold("interrupted", streaming());
    await live.allow((frame) => frame.type === "delta" && frame.content.includes(answerTo(cue)), stage.patienceMs);
    await chat.act("interrupt", "interrupt");
    await chat.tryTurn("last", inText);
    await chat.fence("fence", [live, await chat.session("replay", -1)]);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "deltas-add-up",
      promise:
        "On the session socket, the deltas of a streamed answer's last attempt arrive in order and join to the stored message",
      symptom:
        "On the session socket, a streamed answer's deltas were out of order or differed from the stored message",
      severity: "medium",
      basis: "protocol",
      wrongCases: ["delta-lost", "retry-keeps-attempt", "stream-splits-characters"],
      check: (record) => each(TURNS, (turn) => addsUp(record, turn)),
    }),
    rule({
      name: "item-ends-once",
      promise:
        "On the session socket, each streamed item that starts ends exactly once: with its stored event, or as aborted",
      symptom: "On the session socket, a streamed item did not end exactly once",
      severity: "medium",
      basis: "protocol",
      wrongCases: ["item-never-aborted"],
      check: endsOnce,
    }),
    rule({
      name: "progress-not-replayed",
      promise: "The progress frames of a streamed answer are neither replayed nor stored",
      symptom: "The progress frames of a streamed answer were replayed or stored",
      severity: "medium",
      basis: "protocol",
      wrongCases: ["progress-replayed"],
      check(record) {
        const progress = record.frames("replay", Frame).find(({ value }) => "item_id" in value);
        const stored = history(record, "saved").events.find(({ event }) => event.kind.includes("Delta"));
        if (progress || stored) {
          const found = progress?.value.type ?? "a stored delta";
          return broken("no progress in the replay or the history", found, (progress ?? stored)?.at);
        }
        const answer = answerTo(cueOf(record, "plain"));
        const streamedLive = record.frames("live", Frame).some(({ value }) => value.type === "delta");
        const replayed = record.frames("replay", Frame).some(({ value }) => carrying(answer)(value));
        return all(
          proof("a delta", streamedLive),
          proof("a streamed answer in the replay", replayed),
          showsText(record, "saved", answer),
        );
      },
    }),
  ],
});
