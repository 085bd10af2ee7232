import { all, equal, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { Chat, post } from "../client.ts";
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
  scope: "One pause while the provider holds the call, then a kill. Also a conversation that had come to rest paused.",
  restarts: true,
  async drive(stage) {
    const [chat, resting] = [await Chat.start(stage), await Chat.start(stage, { name: "resting" })];
    await resting.note("note");
    await resting.act("rest", "pause");
    await resting.status("rest", "paused");
    await chat.hold("turn");
    await stage.attempt("pause", post(`${chat.path}/pause`));
    await chat.status("pause", "paused");
    await stage.restart();
    await chat.status("restart");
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
      ["restart-unpauses"],
      (record) => all(statusIs(record, "rest", "paused"), statusIs(record, "resting restart", "paused")),
    ),
    proposed(
      "says-paused",
      "docs",
      "After an acknowledged pause the status is paused, also after a restart",
      ["pause-shows-running"],
      (record) => all(statusIs(record, "pause", "paused"), statusIs(record, "restart", "paused")),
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
