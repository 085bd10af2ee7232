import { all, broken, HOLDS, proof, rule, type Scenario } from "../../kit/index.ts";
import { answerTo, inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import {
  chatStatusIs,
  completesTurn,
  entryNumberOf,
  eventCountIs,
  fileHas,
  httpStatusIs,
  lacksText,
} from "../checks.ts";
import { Chat, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { killAfter } from "../last-writes.ts";
import { modelCallCountIs, wellFormedRequests } from "../model-requests.ts";

export const interruptCall: Scenario = chatScenario({
  id: "CANCEL-INTERRUPT-001",
  title: "An interrupt cancels a model call",
  scope:
    "One interrupt while the provider holds a model call, then a kill and another turn. An interrupt of a second conversation is the last write before the kill.",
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
    rule({
      name: "says-paused",
      promise:
        "An interrupt during a model call is answered at once and recorded once, and leaves the status paused, also after a restart",
      symptom: "An interrupt during a model call was not answered at once, not recorded once, or not shown as paused",
      severity: "high",
      basis: "docs",
      wrongCases: ["interrupt-says-finished", "restart-unpauses", "interrupt-saved-late"],
      check: (record) =>
        all(
          httpStatusIs(record, "interrupt", 200),
          chatStatusIs(record, "interrupt", "paused"),
          chatStatusIs(record, "restart", "paused"),
          chatStatusIs(record, "last restart", "paused"),
          eventCountIs(record, "saved", "InterruptEvent", 1),
        ),
    }),
    rule({
      name: "hangs-up",
      promise:
        "An interrupt closes the connection of the model call under way, and the model's late answer is not stored",
      symptom: "An interrupt left the model call open, or the model's late answer was stored",
      severity: "high",
      basis: "docs",
      wrongCases: ["interrupt-leaves-call"],
      check(record) {
        const released = entryNumberOf(record, "release", "provider");
        const cue = cueOf(record, "held");
        const left = record.entries.some(({ kind, seq }) => kind === "model-left" && seq < released);
        return all(left ? HOLDS : broken("the server to hang up on the model", "the call still open", released), () =>
          lacksText(record, "saved", { absent: answerTo(cue), present: cue }),
        );
      },
    }),
    rule({
      name: "goes-on",
      promise: "An interrupted model call is not made again, and the conversation's next turn finishes",
      symptom: "An interrupted model call was made again, or the conversation's next turn did not finish",
      severity: "high",
      basis: "docs",
      wrongCases: ["paused-for-good"],
      check: (record) => all(modelCallCountIs(record, "held", 1), completesTurn(record, "next")),
    }),
  ],
});

/** Gives the process three seconds to end, and writes `gone` or `alive` to the file `fate`. */
const WAIT_FOR_END =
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
    await chat.shell(WAIT_FOR_END);
    await chat.file("fate");
    await chat.shell("kill $(cat pid)");
    await chat.status("interrupt", "paused");
    await chat.tryTurn("next", running("printf works > works"), inText);
    await chat.file("works");
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "ends-process",
      promise:
        "An interrupt during a command is answered at once, ends the command's process, and leaves the status paused",
      symptom: "An interrupt did not end the running command at once, or did not leave the conversation paused",
      severity: "critical",
      basis: "docs",
      wrongCases: ["interrupt-leaves-command"],
      check: (record) =>
        all(
          httpStatusIs(record, "interrupt", 200),
          () => fileHas(record, "fate", "gone"),
          () => chatStatusIs(record, "interrupt", "paused"),
          () =>
            proof("a sign that the process was alive before the interrupt", record.found("before").value === "alive"),
        ),
    }),
    rule({
      name: "goes-on",
      promise:
        "After an interrupted command, the next turn can use the terminal, and the model gets a result for the interrupted command",
      symptom: "After an interrupted command, the terminal was unusable, or the model got no result for that command",
      severity: "high",
      basis: "docs",
      wrongCases: ["interrupt-orphans-call"],
      check: (record) =>
        all(completesTurn(record, "next"), fileHas(record, "works", "works"), wellFormedRequests(record)),
    }),
  ],
});
