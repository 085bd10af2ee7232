import { all, each, equal, rule, type Scenario, unobserved } from "../../kit/index.ts";
import { always, byFinishing, failing, inText, thinking } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { eventCountIs, noteOf, showsText } from "../checks.ts";
import { Chat, carrying } from "../client.ts";
import { history } from "../history.ts";
import { Event } from "../schemas.ts";
import { delivers, exactlyOnce, LEGACY, received } from "../sockets/channel.ts";

const KINDS = ["ActionEvent", "ObservationEvent", "AgentErrorEvent", "ConversationErrorEvent", "PauseEvent"];

export const legacyKinds: Scenario = chatScenario({
  id: "LEGACY-KINDS-001",
  title: "The legacy socket carries every kind of event",
  scope:
    "Messages, actions, observations, agent errors, conversation errors and a pause: delivered live, resent in full, and resent since a given time.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    const live = await chat.legacy("live", "");
    await live.send("not JSON");
    await chat.note("first");
    await chat.act("pause", "pause");
    await chat.turn(
      "tools",
      thinking("hm"),
      always({ kind: "tool", name: "no_such_tool", arguments: "{}" }),
      byFinishing,
    );
    await chat.tryTurn("error", failing(400));
    await chat.turn("text", inText);
    const last = await chat.note("last");
    const since = (await chat.history("before")).find(({ kind }) => kind === "ActionEvent")?.timestamp ?? "";
    const resent = [
      await chat.legacy("all"),
      await chat.legacy("since", `?resend_mode=since&after_timestamp=${encodeURIComponent(since)}`),
    ];
    for (const socket of resent) await socket.allow(carrying(last), stage.patienceMs);
    await chat.fence("fence", [live, ...resent]);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "every-kind",
      promise: "The legacy socket delivers each saved event of every kind exactly once, both live and in a resend",
      symptom: "The legacy socket did not deliver a saved event exactly once, live or in a resend",
      severity: "high",
      basis: "docs",
      wrongCases: ["legacy-hides-errors"],
      check(record) {
        const stored = new Set(history(record, "saved").events.map(({ event }) => event.kind));
        if (!KINDS.every((kind) => stored.has(kind))) unobserved(`a stored event of each of ${KINDS.join(", ")}`);
        return all(exactlyOnce(record, LEGACY, "live"), delivers(record, LEGACY, "all"));
      },
    }),
    rule({
      name: "since-a-time",
      promise: "A resend since a given time has exactly the events from that time on",
      symptom: "The legacy socket's resend since a given time did not have exactly the events from that time on",
      severity: "medium",
      basis: "docs",
      wrongCases: ["since-is-exclusive"],
      check(record) {
        const { events, end } = history(record, "before");
        const since =
          events.find(({ event }) => event.kind === "ActionEvent")?.event.timestamp ?? unobserved("an action");
        const got = new Set(received(record, LEGACY, "since").map(({ seq }) => seq));
        return each(events, ({ seq, event }) =>
          equal(`for seq ${seq}, whether it is resent:`, { value: got.has(seq), at: end }, event.timestamp >= since),
        );
      },
    }),
    rule({
      name: "error-stays-on-socket",
      promise:
        "The legacy socket answers a frame that is not JSON with an error event, which is not saved in the history",
      symptom: "A frame that is not JSON got no error on the legacy socket, or the error was saved in the history",
      severity: "low",
      basis: "docs",
      wrongCases: ["error-stored"],
      check(record) {
        const errors = record.frames("live", Event).filter(({ value }) => value.kind === "ServerErrorEvent");
        const at = record.labelled("send", "live")[0]?.seq ?? 0;
        return all(
          eventCountIs(record, "saved", "ServerErrorEvent", 0),
          equal("as the number of errors on the socket", { value: errors.length, at }, 1),
          showsText(record, "saved", noteOf(record, "fence")),
        );
      },
    }),
  ],
});
