import { all, type Finding, type Observed, rule, type Scenario, scenario } from "../../kit/index.ts";
import { byFinishing } from "../answers.ts";
import { Chat, SMALL_PAGES } from "../client.ts";
import { history, holdsTurn } from "../history.ts";
import { modelCalls } from "../model-calls.ts";
import { continuesHistory, liveOrder, replaysHistory } from "./session.ts";
import { ERROR_GRACE_MS, errorNotStored, errorReachesSocket } from "./socket-error.ts";

function givesRest(record: Observed, label: string): Finding {
  return all(replaysHistory(record, label), continuesHistory(record, label));
}

export const replay: Scenario = scenario({
  id: "WS-REPLAY-001",
  title: "A client that reconnects sees exactly the saved history",
  scope: "The session socket, on one short conversation that has no run under way while the client connects.",
  stoppedBy: ["frame-malformed", "crash-on-message"],

  async drive(stage) {
    const chat = await Chat.start(stage);
    const live = await chat.session("live", -1);
    const noisy = await chat.session("noisy", -1);
    await noisy.send(`not JSON ${stage.nonce("noise")}`);
    await chat.turn("turn", byFinishing);
    await chat.fence("note", [live]);
    await noisy.allow((frame) => frame.type === "error", ERROR_GRACE_MS);
    await noisy.close();

    const { length } = await chat.history("before", SMALL_PAGES);
    await chat.fence("fence", [
      await chat.session("replay", -1),
      await chat.session("from-first", 0),
      await chat.session("from-middle", Math.floor(length / 2)),
      await chat.session("from-last", length - 1),
    ]);
    await chat.history("saved", SMALL_PAGES);
  },

  rules: [
    rule({
      name: "history-holds-turn",
      promise: "The saved history has the user's message and the model's answer, once each",
      symptom: "The saved history did not have the user's message and the model's answer once each",
      severity: "high",
      basis: "protocol",
      wrongCases: ["answer-not-stored"],
      check: (record) => holdsTurn(record, "turn", history(record, "saved")),
    }),
    rule({
      name: "replay-equals-history",
      promise: "The session socket replays each saved event once, unchanged and in order",
      symptom: "The session socket's replay lost, repeated, changed or reordered a saved event",
      severity: "high",
      basis: "protocol",
      wrongCases: [
        "replay-drops-event",
        "replay-repeats-event",
        "replay-reordered",
        "replay-alters-event",
        "replay-ends-early",
        "history-ends-early",
      ],
      check: (record) => replaysHistory(record, "replay"),
    }),
    rule({
      name: "resume-gives-rest",
      promise: "A session socket that resumes from a cursor gets exactly the events after the cursor",
      symptom: "A session socket that resumed from a cursor did not get exactly the events after that cursor",
      severity: "high",
      basis: "protocol",
      wrongCases: ["resume-repeats-cursor", "resume-skips-event", "resume-ignores-zero"],
      check: (record) =>
        all(givesRest(record, "from-first"), givesRest(record, "from-middle"), givesRest(record, "from-last")),
    }),
    errorReachesSocket,
    errorNotStored,
    modelCalls("turn"),
    liveOrder("live"),
  ],
});
