import { all, broken, HOLDS, rule, type Scenario, scenario, unobserved } from "../../kit/index.ts";
import { byFinishing, inText } from "../answers.ts";
import { hasText, noteOf } from "../checks.ts";
import { Chat, SMALL_PAGES } from "../client.ts";
import { history, holdsTurn, sameEvents } from "../history.ts";
import { killAfter } from "../last-writes.ts";
import { modelCalls } from "../model-calls.ts";
import { Conversation } from "../schemas.ts";
import { continuesHistory, liveOrder, replaysHistory } from "./session.ts";

export const restart: Scenario = scenario({
  id: "WS-RESTART-001",
  title: "A kill and restart change nothing that a client has seen",
  scope:
    "One SIGKILL, with storage kept, while one conversation has no run under way and right after a message to a second conversation. A kill during a run and a loss of power are not covered.",
  stoppedBy: ["restart-loses-conversation", "restart-never-ready"],
  restarts: true,

  async drive(stage) {
    const other = await Chat.start(stage, { name: "other" });
    const chat = await Chat.start(stage);
    const live = await chat.session("live", -1);
    await chat.turn("first", byFinishing);
    await chat.fence("note", [live]);
    const cursor = Math.floor((await chat.history("before", SMALL_PAGES)).length / 2);

    await killAfter(stage, { last: other.noteRequest("last") });

    await chat.history("after", SMALL_PAGES);
    await other.history("other after");
    const sockets = [await chat.session("replay", -1), await chat.session("resumed", cursor)];
    await chat.tryTurn("second", inText);
    await chat.fence("fence", sockets);
    await chat.history("saved", SMALL_PAGES);
  },

  rules: [
    rule({
      name: "history-survives",
      promise: "After a kill and a restart, the saved history is the same as before the kill",
      symptom: "A conversation's saved history was lost or changed in a kill and a restart",
      severity: "high",
      basis: "protocol",
      wrongCases: ["restart-loses-event", "restart-alters-event", "restart-repeats-event", "message-saved-late"],
      check(record) {
        const before = history(record, "before").events;
        const after = history(record, "after");
        if (before.length === 0) unobserved("a saved event");
        // A new state update can land between the first reading and the kill, or when the server loads the
        // conversation.
        const known = new Set(before.map(({ event }) => event.id));
        const events = after.events.filter(
          ({ seq, event }) =>
            seq < before.length || known.has(event.id) || event.kind !== "ConversationStateUpdateEvent",
        );
        return all(sameEvents(before, { events, end: after.end }), () =>
          hasText(record, "other after", noteOf(record, "last")),
        );
      },
    }),
    rule({
      name: "replay-survives",
      promise: "After a restart, the session socket replays the events from before the kill, unchanged and in order",
      symptom: "After a restart, the session socket did not replay the earlier events unchanged and in order",
      severity: "high",
      basis: "protocol",
      wrongCases: ["restart-empties-replay"],
      check: (record) => replaysHistory(record, "replay"),
    }),
    rule({
      name: "cursor-resumes",
      promise: "After a restart, a cursor from before the kill gives exactly the events after the cursor",
      symptom: "After a restart, a cursor from before the kill did not give exactly the events after that cursor",
      severity: "high",
      basis: "protocol",
      wrongCases: ["restart-ignores-cursor"],
      check: (record) => replaysHistory(record, "resumed"),
    }),
    rule({
      name: "numbering-continues",
      promise: "After a restart, the `seq` of new events continues from the last saved event",
      symptom: "After a restart, the `seq` of new events did not continue from the last saved event",
      severity: "high",
      basis: "protocol",
      wrongCases: ["restart-renumbers", "restart-skips-numbers"],
      check: (record) => continuesHistory(record, "replay"),
    }),
    rule({
      name: "takes-another-turn",
      promise: "After a restart, a conversation finishes another turn, and the turn is saved",
      symptom: "After a restart, a conversation did not finish another turn, or did not save that turn",
      severity: "high",
      basis: "protocol",
      wrongCases: ["restart-forgets-model-key"],
      check(record) {
        const saved = history(record, "saved");
        const last = record.bodies("second:status", Conversation).at(-1);
        const status = last?.value.execution_status;
        const finished = status === "finished" ? HOLDS : broken("the status finished", `${status}`, last?.at);
        return all(finished, holdsTurn(record, "second", saved));
      },
    }),
    modelCalls("first", "second"),
    liveOrder("live", "replay"),
  ],
});
