/** A server that draws a long traceback for its log, on its one event loop, answers nobody meanwhile. */
import { all, broken, each, edit, type Observed, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { type Answer, failing, inText } from "../answers.ts";
import { chatStatusIs, entryNumberOf } from "../checks.ts";
import { Chat, closingSnapshot, get } from "../client.ts";
import { realScenario } from "../real-scenario.ts";

/** A good server needs about 50 ms for the whole failure. */
const PROMPT_MS = 2000;
const BETWEEN_PROBES_MS = 100;
const MOST_PROBES = 200;
/** The fault shows at each failure, and a busy machine seldom holds up both. */
const FAILURES = ["first failure", "second failure"];

/** Probes /alive from the model's answer until the run is wholly over, or until a probe gets no prompt reply. */
async function probeDuring(stage: Stage, name: string, answer: Answer): Promise<void> {
  const chat = await Chat.start(stage, { name });
  const socket = await chat.legacy(`${name}:events`);
  const cue = await chat.hold(name, answer);
  await stage.release(cue);
  for (let probes = 0; probes < MOST_PROBES; probes += 1) {
    const isOver = (await socket.allow(closingSnapshot(), BETWEEN_PROBES_MS)) !== undefined;
    const reply = await stage.attempt(`${name}:alive`, get("/alive"), PROMPT_MS);
    if (isOver || !reply) break;
  }
  await socket.close();
  await chat.settle(name, cue);
}

/** The number of the probe that still had no reply when the probing ended, if there is one. */
function lateProbeOf(record: Observed, name: string): number | undefined {
  const ended = entryNumberOf(record, "close", `${name}:events`);
  const inTime = record.labelled("reply", `${name}:alive`).filter(({ seq }) => seq < ended);
  const probes = record.labelled("request", `${name}:alive`);
  return probes.find(({ step }) => !inTime.some((reply) => reply.step === step))?.seq;
}

export const failureIsLogged: Scenario = realScenario({
  id: "SERVER-DEFAULTS-002",
  title: "The server stays responsive while it logs a failure of the model",
  scope:
    "Default logging. /alive is probed during a good turn and two turns in which the provider answers 500. A stall counts only if it comes in both of those, and not in the good turn.",
  profile: "defaults",
  sandbox: true,
  // The first tool call of another scenario holds up the server for a moment too.
  alone: true,

  async drive(stage) {
    await probeDuring(stage, "success", inText);
    for (const name of FAILURES) await probeDuring(stage, name, failing(500));
  },

  rules: [
    rule({
      name: "stays-alive",
      promise: "With default logging, a 500 from the model's provider does not keep /alive from answering within 2 s",
      symptom: "After a 500 from the model's provider, the server did not answer /alive within 2 s",
      severity: "high",
      wrongCases: [{ release: "1.43.1" }, { release: "1.53.0" }, edit.drop("* failure:alive")],
      check(record) {
        const late = FAILURES.flatMap((name) => lateProbeOf(record, name) ?? []);
        if (late.length < FAILURES.length) return each(FAILURES, (name) => chatStatusIs(record, name, "error"));
        return all(
          proof("prompt replies during the good turn", lateProbeOf(record, "success") === undefined),
          broken("a reply to /alive within 2 s of a 500 from the provider", "none, at both failures", ...late),
        );
      },
    }),
  ],
});
