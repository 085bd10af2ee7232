import { all, each, equal, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { Chat, post } from "../client.ts";
import { killAfter } from "../last-writes.ts";
import {
  answers,
  callsAre,
  callsOf,
  chatScenario,
  completesTurn,
  noFile,
  placeOf,
  proposed,
  required,
  statusIs,
  wasWritten,
} from "../rules.ts";

export const pauseHeld: Scenario = chatScenario({
  id: "CANCEL-PAUSE-001",
  title: "A pause during a model call is true at once, and lasts",
  scope:
    "A pause while the provider holds the call, and a kill. Two more pauses are the last writes before that kill: one during a call, and one at rest.",
  runs: 2,
  restarts: true,
  async drive(stage) {
    const start = (name: string): Promise<Chat> => Chat.start(stage, { name });
    const [chat, busy, resting] = await Promise.all([start("chat"), start("busy"), start("resting")]);
    await resting.note("note");
    await chat.hold("turn");
    const answered = await stage.attempt("pause", post(`${chat.path}/pause`));
    await chat.status("pause", "paused");
    await busy.hold("busy turn");
    // A last write that gets no answer would hold up the kill for every scenario that waits for it.
    const duringCall = answered && { "last pause": post(`${busy.path}/pause`) };
    await killAfter(stage, { rest: post(`${resting.path}/pause`), ...duringCall });
    await chat.status("restart");
    await busy.status("busy restart");
    await resting.status("resting restart");
  },
  rules: [
    required(
      "answers-promptly",
      "docs",
      "The pause is answered while the call is still held",
      ["pause-waits-for-model"],
      (record) => answers(record, "pause", 200),
    ),
    required(
      "rest-lasts",
      "safety",
      "A conversation that was paused at rest is paused after a restart",
      ["restart-unpauses", "pause-saved-late"],
      (record) => statusIs(record, "resting restart", "paused"),
    ),
    proposed(
      "says-paused",
      "docs",
      "After an acknowledged pause the status is paused, also after a restart",
      ["pause-shows-running", "pause-saved-late"],
      (record) => each(["pause", "restart", "busy restart"], (label) => statusIs(record, label, "paused")),
    ),
  ],
});

export const pauseStops: Scenario = chatScenario({
  id: "CANCEL-PAUSE-002",
  title: "A pause stops the work, and the conversation can go on",
  scope: "One pause during a model call whose answer is a command.",
  async drive(stage) {
    const [chat, clock] = [
      await Chat.start(stage, { tools: ["terminal"] }),
      await Chat.start(stage, { name: "clock" }),
    ];
    const cue = await chat.hold("turn", running("echo ran >> ran"), inText);
    await chat.act("pause", "pause");
    await stage.release(cue);
    await chat.settle("pause", cue);
    await clock.turn("clock", inText);
    await chat.status("later");
    const ran = await chat.file("ran");
    await chat.resume("resume");
    await chat.settle("turn", cue, { calls: 2, patient: true });
    await chat.history("saved");
    if (ran !== undefined) return;
    await chat.tryTurn("unpaused", running("echo ran >> unpaused"), inText);
    await chat.file("unpaused");
  },
  rules: [
    required(
      "stays-paused",
      "docs",
      "The run ends paused, and asks the model nothing more",
      ["pause-forgotten"],
      (record) =>
        all(
          statusIs(record, "pause", "paused"),
          () => statusIs(record, "later", "paused"),
          () => {
            const resumed = placeOf(record, "request", "resume");
            const calls = callsOf(record, "turn").filter(({ at }) => at < resumed);
            return equal("as the number of model calls before the next run", { value: calls.length, at: resumed }, 1);
          },
        ),
    ),
    proposed(
      "starts-no-command",
      "safety",
      "No command starts after the pause has been acknowledged",
      ["pause-lets-command-run"],
      (record) => all(noFile(record, "ran"), () => wasWritten(record, "unpaused")),
    ),
    required("goes-on", "docs", "A new run finishes the turn", ["paused-for-good"], (record) =>
      all(completesTurn(record, "turn"), callsAre(record, "turn", 2)),
    ),
  ],
});
