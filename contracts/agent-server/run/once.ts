import { all, each, equal, proof, type Scenario } from "../../kit/index.ts";
import { held, inText, thinking } from "../answers.ts";
import { ALWAYS_CONFIRM, Chat, post } from "../client.ts";
import { cueOf } from "../history.ts";
import {
  answers,
  callsAre,
  callsOf,
  chatScenario,
  completesTurn,
  hasText,
  placeOf,
  required,
  statusIs,
} from "../rules.ts";
import { Success } from "../schemas.ts";

const RACERS = ["racer 1", "racer 2", "racer 3"];

export const once: Scenario = chatScenario({
  id: "RUN-ONCE-001",
  title: "A conversation has one run at a time, and none unasked",
  scope:
    "Three requests to run at the same moment, and one during the run. Before and after it: posts without `run`, reads, settings and a socket.",
  async drive(stage) {
    const [chat, clock] = [await Chat.start(stage), await Chat.start(stage, { name: "clock" })];
    const stir = async (label: string, cue: string): Promise<void> => {
      await stage.json(label, chat.posting(cue, false), 200, Success);
      await chat.act("secrets", "secrets", { secrets: { NAME: "some value" } });
      await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
      await (await chat.legacy(`${label}:socket`)).close();
      // A run that any of this had started would reach the model before another conversation's whole turn is over.
      await clock.turn(`${label}:clock`, inText);
    };
    const cue = await chat.script("turn", held(inText), inText, inText);
    await stir("before", cue);
    await Promise.all(RACERS.map((label) => stage.request(label, post(`${chat.path}/run`))));
    await stage.untilModelCalls(cue, 1);
    await stage.request("during", post(`${chat.path}/run`));
    await chat.status("held", "running");
    await stage.release(cue);
    await chat.settle("turn", cue);
    await stir("after", await chat.script("unasked", inText));
    await chat.history("saved");
  },
  rules: [
    required("none-unasked", "docs", "Nothing but `run` starts a run", ["note-starts-run"], (record) => {
      const asked = placeOf(record, "request", "racer 1");
      const early = record.modelCalls().filter(({ value, at }) => value.cue === cueOf(record, "turn") && at < asked);
      return all(
        equal("as the number of model calls before the run", { value: early.length, at: early[0]?.at ?? asked }, 0),
        () => callsAre(record, "unasked", 0),
        () => proof("a model call of the run that was asked for", callsOf(record, "turn").length > 0),
        () => proof("the later turn of another conversation", callsOf(record, "after:clock").length > 0),
      );
    }),
    required(
      "one-at-a-time",
      "docs",
      "Of requests to run that overlap, one is accepted and the rest get 409",
      ["second-run-allowed"],
      (record) => {
        const statuses = {
          value: RACERS.map((label) => record.status(label).value).sort(),
          at: record.status("racer 1").at,
        };
        return all(
          equal("to three at once", statuses, [200, 409, 409]),
          answers(record, "during", 409),
          callsAre(record, "turn", 1),
        );
      },
    ),
    required(
      "status-is-running",
      "docs",
      "While the model is being asked, the status is running",
      ["status-stays-idle"],
      (record) => statusIs(record, "held", "running"),
    ),
  ],
});

export const iterations: Scenario = chatScenario({
  id: "RUN-ITERATIONS-001",
  title: "A run keeps within its number of steps",
  scope: "`max_iterations` of 3, with a model that would go on.",
  async drive(stage) {
    const chat = await Chat.start(stage, { settings: { max_iterations: 3 } });
    await chat.tryTurn("endless", ...["a", "b", "c", "d", "e"].map(thinking), inText);
    await chat.tryTurn("next", thinking("f"), inText);
    await chat.history("saved");
  },
  rules: [
    required(
      "stops-at-limit",
      "docs",
      "The run makes that many model calls, and does not claim to have finished",
      ["iterations-off-by-one"],
      (record) => all(callsAre(record, "endless", 3), statusIs(record, "endless", "error")),
    ),
    required("limit-is-per-run", "docs", "The next run has its own steps", ["iterations-never-reset"], (record) =>
      completesTurn(record, "next"),
    ),
  ],
});

/** A question with no scripted answer gets an error from the model. */
const ENDINGS = ["error", "interrupt", "delete"];

export const limit: Scenario = chatScenario({
  id: "RUN-LIMIT-001",
  title: "The server keeps within its limit on runs",
  scope: "A limit of one run. Its place is freed by an end, an error, an interrupt and a deletion.",
  profile: "one-run",
  async drive(stage) {
    const [first, second] = [await Chat.start(stage), await Chat.start(stage, { name: "second" })];
    const holding = await first.hold("holding");
    const cue = await second.script("turn", inText, inText);
    const { status } = await stage.request("post", second.posting(cue, true));
    if (status === 200) await stage.allowModel("model-call", cue);
    else await stage.request("run", post(`${second.path}/run`));
    await stage.release(holding);
    await first.settle("holding", holding);
    if (status !== 200) await stage.insist("retry", post(`${second.path}/run`), 429);
    await second.settle("turn", cue, { patient: true });
    await second.history("saved");

    for (const name of ENDINGS) {
      const taking = await first.script(name, ...(name === "error" ? [] : [held(inText)]));
      await stage.json(name, first.posting(taking, false), 200, Success);
      await stage.insist(`take ${name}`, post(`${first.path}/run`), 429);
      await stage.allowModel("model-call", taking);
      if (name === "interrupt") await first.act(name, "interrupt");
      if (name === "delete") await first.delete(name);
      const next = await second.script(`after ${name}`, inText);
      await stage.json(name, second.posting(next, false), 200, Success);
      if ((await stage.insist(`after ${name}`, post(`${second.path}/run`), 429)).status !== 200) return;
      await second.settle(`after ${name}`, next, { patient: true });
    }
  },
  rules: [
    required(
      "limit-holds",
      "docs",
      "At the limit no other run calls the model, and the client is told with 429",
      ["run-limit-ignored"],
      (record) => {
        const released = placeOf(record, "release", "provider");
        const early = record.modelCalls().find(({ value, at }) => value.cue === cueOf(record, "turn") && at < released);
        if (early) return equal("as the number of model calls in flight", { value: 2, at: early.at }, 1);
        return all(
          answers(record, "post", 429),
          () => answers(record, "run", 429),
          () => proof("a model call of the refused run, once there was room", callsOf(record, "turn").length > 0),
        );
      },
    ),
    required(
      "refused-message-kept",
      "docs",
      "The message of a refused run is stored once, and a later run takes it up",
      ["refused-message-lost"],
      (record) => all(hasText(record, "saved", cueOf(record, "turn")), statusIs(record, "turn", "finished")),
    ),
    required(
      "place-is-freed",
      "safety",
      "However a run ends, its place is free again",
      ["error-keeps-place"],
      (record) =>
        each(ENDINGS, (name) => all(answers(record, `after ${name}`, 200), callsAre(record, `after ${name}`, 1))),
    ),
  ],
});
