import { all, broken, HOLDS, proof, type Scenario } from "../../kit/index.ts";
import { answerTo, inText, running } from "../answers.ts";
import { Chat, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { killAfter } from "../last-writes.ts";
import {
  answers,
  callsAre,
  chatScenario,
  completesTurn,
  eventsAre,
  fileHas,
  lacksText,
  placeOf,
  required,
  statusIs,
  wellFormedRequests,
} from "../rules.ts";

export const interruptCall: Scenario = chatScenario({
  id: "CANCEL-INTERRUPT-001",
  title: "An interrupt cancels a model call",
  scope:
    "One interrupt while the provider holds the call, a kill, and another turn. An interrupt of another conversation is the last write before that kill.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    const cue = await chat.hold("held");
    const answered = await stage.attempt("interrupt", post(`${chat.path}/interrupt`));
    await stage.allowModel("model-left", cue);
    await chat.status("interrupt", "paused");
    await stage.release(cue);
    const last = await Chat.start(stage, { name: "last" });
    await last.hold("last call");
    // A last write that gets no answer would hold up the kill for every scenario that waits for it.
    await killAfter(stage, answered ? { "last interrupt": post(`${last.path}/interrupt`) } : {});
    await last.status("last restart");
    await chat.status("restart");
    await chat.tryTurn("next", inText);
    await chat.history("saved");
  },
  rules: [
    required(
      "says-paused",
      "docs",
      "It is answered at once, recorded once, and the status is paused, also after a restart",
      ["interrupt-says-finished", "restart-unpauses", "interrupt-saved-late"],
      (record) =>
        all(
          answers(record, "interrupt", 200),
          statusIs(record, "interrupt", "paused"),
          statusIs(record, "restart", "paused"),
          statusIs(record, "last restart", "paused"),
          eventsAre(record, "saved", "InterruptEvent", 1),
        ),
    ),
    required(
      "hangs-up",
      "docs",
      "The provider sees the call end, and its late answer is not stored",
      ["interrupt-leaves-call"],
      (record) => {
        const released = placeOf(record, "release", "provider");
        const cue = cueOf(record, "held");
        const left = record.entries.some(({ kind, seq }) => kind === "model-left" && seq < released);
        return all(left ? HOLDS : broken("the server to hang up on the model", "the call still open", released), () =>
          lacksText(record, "saved", { absent: answerTo(cue), present: cue }),
        );
      },
    ),
    required(
      "goes-on",
      "docs",
      "The call is not made again, and the next turn finishes",
      ["paused-for-good"],
      (record) => all(callsAre(record, "held", 1), completesTurn(record, "next")),
    ),
  ],
});

/** Gives the process three seconds to end. */
const LOOK =
  "fate=alive; for i in $(seq 60); do kill -0 $(cat pid) || { fate=gone; break; }; sleep 0.05; done; printf $fate > fate";

export const interruptCommand: Scenario = chatScenario({
  id: "CANCEL-INTERRUPT-002",
  title: "An interrupt ends a command",
  scope: "One interrupt while a terminal command sleeps.",
  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    await chat.ask("command", running("sh -c 'echo $$ > pid; exec sleep 600'"), inText);
    await stage.untilFile("pid", `${chat.workspace}/pid`);
    await chat.shell("kill -0 $(cat pid) && printf alive > before");
    await chat.file("before");
    await stage.attempt("interrupt", post(`${chat.path}/interrupt`));
    await chat.shell(LOOK);
    await chat.file("fate");
    await chat.shell("kill $(cat pid)");
    await chat.status("interrupt", "paused");
    await chat.tryTurn("next", running("printf works > works"), inText);
    await chat.file("works");
    await chat.history("saved");
  },
  rules: [
    required(
      "ends-process",
      "docs",
      "It is answered at once, the command's process ends, and the status is paused",
      ["interrupt-leaves-command"],
      (record) =>
        all(
          answers(record, "interrupt", 200),
          () => fileHas(record, "fate", "gone"),
          () => statusIs(record, "interrupt", "paused"),
          () => proof("a sight of the process before the interrupt", record.found("before").value === "alive"),
        ),
    ),
    required(
      "goes-on",
      "docs",
      "The next turn can use the terminal, and the model gets a result for the ended command",
      ["interrupt-orphans-call"],
      (record) => all(completesTurn(record, "next"), fileHas(record, "works", "works"), wellFormedRequests(record)),
    ),
  ],
});
