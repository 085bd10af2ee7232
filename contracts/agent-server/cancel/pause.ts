import { all, each, equal, rule, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, completesTurn, didNotRun, entryNumberOf, httpStatusIs, wasWritten } from "../checks.ts";
import { Chat, post } from "../client.ts";
import { killAfter } from "../last-writes.ts";
import { modelCallCountIs, modelCallsOf } from "../model-requests.ts";
import { onConversation } from "../surface.ts";

export const pauseHeld: Scenario = chatScenario({
  id: "CANCEL-PAUSE-001",
  title: "A pause during a model call shows at once, and survives a restart",
  scope:
    "A pause while the provider holds a model call, then a kill. Two more pauses are the last writes before the kill: one during a model call, and one between runs.",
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
    const duringCall = answered ? { "last pause": post(`${busy.path}/pause`) } : undefined;
    await killAfter(stage, { rest: post(`${resting.path}/pause`), ...duringCall });
    await chat.status("restart");
    await busy.status("busy restart");
    await resting.status("resting restart");
  },
  rules: [
    rule({
      name: "answers-promptly",
      promise: "A pause is answered while the model call under way is still waiting for its answer",
      symptom: "A pause was not answered while a model call was under way",
      severity: "high",
      basis: "docs",
      wrongCases: ["pause-waits-for-model"],
      check: (record) => httpStatusIs(record, "pause", 200),
    }),
    rule({
      name: "rest-lasts",
      promise: "A conversation that was paused between runs is still paused after a restart",
      symptom: "A paused conversation was no longer paused after a restart",
      severity: "medium",
      basis: "safety",
      wrongCases: ["restart-unpauses", "pause-saved-late"],
      check: (record) => chatStatusIs(record, "resting restart", "paused"),
    }),
    rule({
      name: "says-paused",
      promise: "After an acknowledged pause during a model call, the status is paused, also after a restart",
      symptom: "After an acknowledged pause during a model call, the status was not paused, at once or after a restart",
      severity: "medium",
      status: "proposed",
      basis: "docs",
      wrongCases: ["pause-shows-running", "pause-saved-late"],
      check: (record) => each(["pause", "restart", "busy restart"], (label) => chatStatusIs(record, label, "paused")),
    }),
  ],
});

export const pauseStops: Scenario = chatScenario({
  id: "CANCEL-PAUSE-002",
  title: "A pause stops a run, and the conversation can go on afterwards",
  scope: "One pause during a model call whose answer is a command.",
  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    const clock = await Chat.start(stage, { name: "clock" });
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
    rule({
      name: "stays-paused",
      promise: "A run that is paused during a model call ends with the status paused, and makes no further model call",
      symptom: "A run that was paused during a model call called the model again, or did not end as paused",
      severity: "critical",
      basis: "docs",
      wrongCases: ["pause-forgotten"],
      check: (record) =>
        all(
          chatStatusIs(record, "pause", "paused"),
          () => chatStatusIs(record, "later", "paused"),
          () => {
            const resumed = entryNumberOf(record, "request", "resume");
            const calls = modelCallsOf(record, "turn").filter(({ at }) => at < resumed);
            return equal("as the number of model calls before the next run", { value: calls.length, at: resumed }, 1);
          },
        ),
    }),
    rule({
      name: "starts-no-command",
      promise: "No command starts after a pause has been acknowledged",
      symptom: "A command started after the server had acknowledged a pause",
      severity: "critical",
      status: "proposed",
      basis: "safety",
      wrongCases: ["pause-lets-command-run"],
      check: (record) =>
        all(didNotRun(record, "ran", "the command that the model gave after the pause"), () =>
          wasWritten(record, "unpaused"),
        ),
    }),
    rule({
      name: "goes-on",
      promise: "After a pause, a new run finishes the paused turn",
      symptom: "After a pause, a new run did not finish the paused turn",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/run")],
      wrongCases: ["paused-for-good"],
      check: (record) => all(completesTurn(record, "turn"), modelCallCountIs(record, "turn", 2)),
    }),
  ],
});
