/** What happens while a run is busy. */
import { all, broken, each, type Finding, type Observed, rule, type Scenario, unobserved } from "../../kit/index.ts";
import { type Answer, byFinishing, held, inText, running, thinking } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, endOf, entryNumberOf, httpStatusIs } from "../checks.ts";
import { Chat, get, message, post } from "../client.ts";
import { modelCallCountIs, modelCallsOf } from "../model-requests.ts";
import { Success } from "../schemas.ts";

/** A command that writes the file `begun`, and then waits for the file `gate`. */
export const GATED = "echo begun > begun; while [ ! -e gate ]; do sleep 0.05; done";

const MOMENTS: Record<string, Answer> = {
  "a text answer": inText,
  "a finish": byFinishing,
  "a tool call": thinking("hm"),
};

function reachesModel(record: Observed, label: string): Finding {
  const end = endOf(record);
  const called = modelCallsOf(record, label).length > 0;
  const sent = record.labelled("request", label)[0]?.seq;
  return called
    ? all(modelCallCountIs(record, label, 1), chatStatusIs(record, label, "finished"))
    : broken(`a model call with the message "${label}"`, "none", sent, end);
}

export const messageWhileBusy: Scenario = chatScenario({
  id: "RUN-LATE-001",
  title: "An accepted message reaches the model, whenever it arrives",
  scope:
    "A message arrives during a model call that ends in text, in `finish` or in a tool call; during a command; as a socket frame; and with the conversation's creation.",
  runs: 2,
  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    for (const [moment, answer] of Object.entries(MOMENTS)) {
      const first = await chat.hold(`before ${moment}`, answer, inText);
      const cue = await chat.ask(`during ${moment}`, inText);
      await stage.release(first);
      await chat.settle(`during ${moment}`, cue, { patient: true });
    }

    const socket = await chat.legacy("socket", "");
    const first = await chat.hold("before the frame");
    const framed = await chat.script("as a frame", inText);
    await socket.send(JSON.stringify(message(framed)));
    await socket.allow((event) => JSON.stringify(event).includes(framed), stage.patienceMs);
    await stage.release(first);
    await chat.settle("as a frame", framed, { patient: true });
    await socket.close();

    await chat.ask("before the command", running(GATED), inText);
    await stage.untilFile("begun", `${chat.workspace}/begun`);
    const cue = await chat.script("during a command", inText);
    // The server may answer this post only when the command has ended.
    await Promise.all([
      stage.json("during a command", chat.messageRequest(cue, true), 200, Success),
      chat.shell("touch gate"),
    ]);
    await chat.settle("during a command", cue, { patient: true });

    const initial = await chat.script("at creation", inText);
    const other = await Chat.start(stage, {
      name: "other",
      settings: { initial_message: { ...message(initial), run: true } },
    });
    await other.settle("at creation", initial, { patient: true });
  },
  rules: [
    rule({
      name: "during-model-call",
      promise:
        "A message that is posted during a model call reaches the model in exactly one later call, however the first call ends",
      symptom: "A message that was posted during a model call did not reach the model in exactly one later call",
      severity: "high",
      basis: "docs",
      wrongCases: ["late-message-stranded"],
      check: (record) =>
        each([...Object.keys(MOMENTS).map((moment) => `during ${moment}`), "as a frame"], (label) =>
          reachesModel(record, label),
        ),
    }),
    rule({
      name: "during-command",
      promise: "A message that is posted during a command reaches the model in exactly one later call",
      symptom: "A message that was posted during a command did not reach the model in exactly one later call",
      severity: "high",
      basis: "docs",
      wrongCases: ["message-during-command-lost"],
      check: (record) => reachesModel(record, "during a command"),
    }),
    rule({
      name: "at-creation",
      promise: "A conversation's initial message reaches the model, and its turn finishes",
      symptom: "A conversation's initial message did not reach the model, or its turn did not finish",
      severity: "high",
      basis: "docs",
      wrongCases: ["initial-message-idle"],
      check: (record) => reachesModel(record, "at creation"),
    }),
  ],
});

const READS = [
  "CHAT",
  "CHAT/events/search?limit=5",
  "CHAT/events/count",
  "/api/conversations/count",
  "/api/conversations/search?limit=100",
  "/ready",
];
const SLOW = ["a model call", "a command", "a side question"];

export const slowRunStallsNothing: Scenario = chatScenario({
  id: "RUN-STALL-001",
  title: "Nothing slow in one conversation stalls other requests",
  scope:
    "While one conversation's model call, command or side question is held: a turn of another conversation, and reads of the busy conversation and of the list of conversations.",
  runs: 2,
  async drive(stage) {
    const busy = await Chat.start(stage, { tools: ["terminal"] });
    const other = await Chat.start(stage, { name: "other" });
    const meanwhile = async (slow: string): Promise<void> => {
      const cue = await other.script(`beside ${slow}`, inText);
      await stage.attempt(`beside ${slow}`, other.messageRequest(cue, true));
      if (await stage.allowModel("model-call", cue)) await other.settle(`beside ${slow}`, cue, { patient: true });
      await Promise.all(
        READS.map((path) =>
          stage.attempt(`${path} during ${slow}`, get(path.replace("CHAT", busy.path)), 3 * stage.patienceMs),
        ),
      );
    };
    await other.turn("warm", inText);
    const cue = await busy.hold("turn", running(GATED), inText);
    await meanwhile("a model call");
    await stage.release(cue);
    await stage.untilFile("begun", `${busy.workspace}/begun`);
    await meanwhile("a command");
    await busy.shell("touch gate");
    await busy.settle("turn", cue, { calls: 2 });

    const question = await busy.script("side", held(inText));
    const asking = stage.attempt("side", post(`${busy.path}/ask_agent`, { question }), 9 * stage.patienceMs);
    await stage.untilModelCalls(question, 1);
    await meanwhile("a side question");
    await stage.release(question);
    await asking;
  },
  rules: [
    rule({
      name: "others-run",
      promise:
        "While one conversation waits for a model call, a command or a side question, another conversation can finish a turn",
      symptom: "One busy conversation kept another conversation from finishing a turn",
      severity: "high",
      basis: "safety",
      wrongCases: ["runs-share-a-lock"],
      check: (record) =>
        each(SLOW, (slow) => {
          const label = `beside ${slow}`;
          const next = entryNumberOf(record, "request", `CHAT during ${slow}`);
          const inTime = modelCallsOf(record, label).some(({ at }) => at < next);
          return inTime
            ? chatStatusIs(record, label, "finished")
            : broken(`another conversation's model call ${label}`, `none until ${slow} was over`, next);
        }),
    }),
    rule({
      name: "reads-answer",
      promise:
        "While a conversation waits for a model call, a command or a side question, reads of that conversation and of the list of conversations are answered",
      symptom: "A read of a conversation, or of the list, was not answered while that conversation was busy",
      severity: "high",
      basis: "safety",
      wrongCases: ["reads-wait-for-command"],
      check: (record) =>
        each(SLOW, (slow) =>
          each(READS, (path) => {
            const label = `${path} during ${slow}`;
            const asked = entryNumberOf(record, "request", label);
            const freed = record.entries.find(
              (entry) =>
                entry.seq > asked &&
                (entry.kind === "release" || (entry.kind === "request" && entry.label === "shell")),
            );
            if (!freed) unobserved(`the end of ${slow}`);
            const inTime = record.labelled("reply", label).some(({ seq }) => seq < freed.seq);
            return inTime
              ? httpStatusIs(record, label, 200)
              : broken(`an answer to ${label}`, `none until ${slow} was over`, asked);
          }),
        ),
    }),
  ],
});
