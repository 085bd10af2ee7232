import { rule, type Scenario, scenario, unobserved } from "../../kit/index.ts";
import { byFinishing } from "../answers.ts";
import { Chat, isMessageWith, SMALL_PAGES } from "../client.ts";
import { history, sameEvents } from "../history.ts";
import { Event } from "../schemas.ts";

export const legacyEvents: Scenario = scenario({
  id: "LEGACY-EVENTS-001",
  title: "The legacy socket resends the saved history",
  scope:
    "The legacy socket with resend_mode=all, on a conversation with no run under way. " +
    "Not covered: a cursor, a mark at the end of the resend, and the order between resent and live events.",
  stoppedBy: ["legacy-refused", "crash-on-message"],

  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.turn("turn", byFinishing);
    await chat.note("note");
    const last = (await chat.history("saved", SMALL_PAGES)).at(-1);

    // Nothing marks the end of the resend.
    // So wait for its last event, and then for a new event, before which any repeat would show.
    const socket = await chat.legacy("legacy");
    await socket.allow((event) => event.id === last?.id);
    const fence = await chat.note("fence");
    await socket.until("a new message", (event) => isMessageWith(event, fence));
    await socket.close();
  },

  rules: [
    rule({
      name: "resends-history",
      promise: "The legacy socket resends every saved event once, unchanged and in order",
      symptom: "The legacy socket's resend lost, repeated, changed or reordered a saved event",
      severity: "high",
      basis: "docs",
      wrongCases: ["legacy-drops-event", "legacy-repeats-event", "legacy-reordered", "legacy-alters-event"],
      check(record) {
        const saved = history(record, "saved");
        if (saved.events.length === 0) unobserved("a saved event");
        const places = new Map(saved.events.map(({ event, seq }) => [event.id, seq]));
        const frames = record.frames("legacy", Event);
        // The other frames are snapshots and live events, which are outside the scope.
        const events = frames.flatMap(({ value: event, at }) => {
          const seq = places.get(event.id);
          return seq === undefined ? [] : [{ seq, event, at }];
        });
        return sameEvents(saved.events, { events, end: frames.at(-1)?.at ?? saved.end });
      },
    }),
  ],
});
