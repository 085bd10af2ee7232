import { all, each, equal, proof, rule, type Scenario } from "../../kit/index.ts";
import { failing, held, inText, thinking } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, completesTurn, entryNumberOf, hasText, httpStatusIs } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { modelCallCountIs, modelCallsOf } from "../model-requests.ts";
import { Success } from "../schemas.ts";

const RACERS = ["racer 1", "racer 2", "racer 3"];

export const oneRunAtATime: Scenario = chatScenario({
  id: "RUN-ONCE-001",
  title: "A conversation has one run at a time, and no run that nobody asked for",
  scope:
    "Three requests to run at the same moment, and a fourth during the run. Before and after the run: a message without `run`, reads, changes of settings and a socket.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    const clock = await Chat.start(stage, { name: "clock" });
    const doAllButRun = async (label: string, cue: string): Promise<void> => {
      await stage.json(label, chat.messageRequest(cue, false), 200, Success);
      await chat.act("secrets", "secrets", { secrets: { NAME: "some value" } });
      await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
      await (await chat.legacy(`${label}:socket`)).close();
      // A run that any of this had started would reach the model before another conversation's whole turn is over.
      await clock.turn(`${label}:clock`, inText);
    };
    const cue = await chat.script("turn", held(inText), inText, inText);
    await doAllButRun("before", cue);
    await Promise.all(RACERS.map((label) => stage.request(label, post(`${chat.path}/run`))));
    await stage.untilModelCalls(cue, 1);
    await stage.request("during", post(`${chat.path}/run`));
    await chat.status("held", "running");
    await stage.release(cue);
    await chat.settle("turn", cue);
    await doAllButRun("after", await chat.script("unasked", inText));
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "none-unasked",
      promise: "A run starts only when a client asks for a run",
      symptom: "A run started though no client had asked for one",
      severity: "high",
      basis: "docs",
      wrongCases: ["note-starts-run"],
      check(record) {
        const asked = entryNumberOf(record, "request", "racer 1");
        const early = record.modelCalls().filter(({ value, at }) => value.cue === cueOf(record, "turn") && at < asked);
        return all(
          equal("as the number of model calls before the run", { value: early.length, at: early[0]?.at ?? asked }, 0),
          () => modelCallCountIs(record, "unasked", 0),
          () => proof("a model call of the run that was asked for", modelCallsOf(record, "turn").length > 0),
          () => proof("the later turn of another conversation", modelCallsOf(record, "after:clock").length > 0),
        );
      },
    }),
    rule({
      name: "one-at-a-time",
      promise: "Of overlapping requests to run a conversation, one is accepted and the others get 409",
      symptom: "Of overlapping requests to run a conversation, not exactly one was accepted with 409 for the others",
      severity: "high",
      basis: "docs",
      wrongCases: ["second-run-allowed"],
      check(record) {
        const statuses = {
          value: RACERS.map((label) => record.status(label).value).sort(),
          at: record.status("racer 1").at,
        };
        return all(
          equal("to three at once", statuses, [200, 409, 409]),
          httpStatusIs(record, "during", 409),
          modelCallCountIs(record, "turn", 1),
        );
      },
    }),
    rule({
      name: "status-is-running",
      promise: "During a model call, the conversation's status is running",
      symptom: "A conversation's status was not running during a model call",
      severity: "medium",
      basis: "docs",
      wrongCases: ["status-stays-idle"],
      check: (record) => chatStatusIs(record, "held", "running"),
    }),
  ],
});

export const iterationLimit: Scenario = chatScenario({
  id: "RUN-ITERATIONS-001",
  title: "A run keeps within its limit on iterations",
  scope: "A conversation with `max_iterations` of 3, and a model that keeps calling tools.",
  async drive(stage) {
    const chat = await Chat.start(stage, { settings: { max_iterations: 3 } });
    await chat.tryTurn("endless", ...["a", "b", "c", "d", "e"].map(thinking), inText);
    await chat.tryTurn("next", thinking("f"), inText);
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "stops-at-limit",
      promise: "A run stops after `max_iterations` model calls, with the status error",
      symptom: "A run did not stop with the status error after `max_iterations` model calls",
      severity: "high",
      basis: "docs",
      wrongCases: ["iterations-off-by-one"],
      check: (record) => all(modelCallCountIs(record, "endless", 3), chatStatusIs(record, "endless", "error")),
    }),
    rule({
      name: "limit-is-per-run",
      promise: "After a run has used up `max_iterations`, the next run counts from zero and can finish",
      symptom: "After one run had used up `max_iterations`, the conversation's next run could not finish",
      severity: "high",
      basis: "docs",
      wrongCases: ["iterations-never-reset"],
      check: (record) => completesTurn(record, "next"),
    }),
  ],
});

/** The ways in which a run is ended. */
const ENDINGS = ["error", "interrupt", "delete"];

export const runLimit: Scenario = chatScenario({
  id: "RUN-LIMIT-001",
  title: "The server keeps within its limit on concurrent runs",
  scope:
    "A server with a limit of one run. The run that fills the limit ends normally, by an error, by an interrupt and by a deletion.",
  profile: "one-run",
  async drive(stage) {
    const first = await Chat.start(stage);
    const second = await Chat.start(stage, { name: "second" });
    const holding = await first.hold("holding");
    const cue = await second.script("turn", inText, inText);
    const { status } = await stage.request("post", second.messageRequest(cue, true));
    if (status === 200) await stage.allowModel("model-call", cue);
    else await stage.request("run", post(`${second.path}/run`));
    await stage.release(holding);
    await first.settle("holding", holding);
    if (status !== 200) await stage.insist("retry", post(`${second.path}/run`), 429);
    await second.settle("turn", cue, { patient: true });
    await second.history("saved");

    for (const name of ENDINGS) {
      const taking = await first.script(name, name === "error" ? failing(400) : held(inText));
      await stage.json(name, first.messageRequest(taking, false), 200, Success);
      await stage.insist(`take ${name}`, post(`${first.path}/run`), 429);
      await stage.allowModel("model-call", taking);
      if (name === "interrupt") await first.act(name, "interrupt");
      if (name === "delete") await first.delete(name);
      const next = await second.script(`after ${name}`, inText);
      await stage.json(name, second.messageRequest(next, false), 200, Success);
      const run = await stage.insist(`after ${name}`, post(`${second.path}/run`), 429);
      if (run.status !== 200) return;
      await second.settle(`after ${name}`, next, { patient: true });
    }
  },
  rules: [
    rule({
      name: "limit-holds",
      promise: "At the server's limit on concurrent runs, a further run gets 429 and does not call the model",
      symptom: "A run beyond the server's limit on concurrent runs did not get 429, or called the model",
      severity: "medium",
      basis: "docs",
      wrongCases: ["run-limit-ignored"],
      check(record) {
        const released = entryNumberOf(record, "release", "provider");
        const early = record.modelCalls().find(({ value, at }) => value.cue === cueOf(record, "turn") && at < released);
        if (early) return equal("as the number of model calls in flight", { value: 2, at: early.at }, 1);
        return all(
          httpStatusIs(record, "post", 429),
          () => httpStatusIs(record, "run", 429),
          () => proof("a model call of the refused run, once there was room", modelCallsOf(record, "turn").length > 0),
        );
      },
    }),
    rule({
      name: "refused-message-kept",
      promise: "A message whose run was refused with 429 is stored once, and a later run answers the message",
      symptom: "A message whose run was refused with 429 was lost, repeated or not answered by a later run",
      severity: "high",
      basis: "docs",
      wrongCases: ["refused-message-lost"],
      check: (record) => all(hasText(record, "saved", cueOf(record, "turn")), chatStatusIs(record, "turn", "finished")),
    }),
    rule({
      name: "place-is-freed",
      promise:
        "A run that ends by an error, an interrupt or a deletion no longer counts towards the limit on concurrent runs",
      symptom: "A run that had ended still counted towards the limit on concurrent runs",
      severity: "high",
      basis: "safety",
      wrongCases: ["error-keeps-place"],
      check: (record) =>
        each(ENDINGS, (name) =>
          all(httpStatusIs(record, `after ${name}`, 200), modelCallCountIs(record, `after ${name}`, 1)),
        ),
    }),
  ],
});
