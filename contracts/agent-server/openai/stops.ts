/** Runs of the gateway that the user stops, or has not agreed to. */
import { all, each, edit, proof, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { type Answer, held, inText, running, thinking } from "../answers.ts";
import { chatStatusIs, didNotRun, fileHas, httpStatusIs, wasWritten } from "../checks.ts";
import { post } from "../client.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import { askIn, futureChat, GATEWAY_PROFILE, openGateway, question, systemTextHas } from "./gateway.ts";

const STOPS = ["pause", "interrupt"];

/** The model's first answer would lead to a second call. */
async function stopDuringCall(stage: Stage, model: string, route: string): Promise<void> {
  const chat = futureChat(stage, route);
  const cue = await question(stage, route, held(thinking("Hm.")), inText);
  const stop = async (): Promise<void> => {
    await stage.untilModelCalls(cue, 1);
    await chat.act(`${route}:stop`, route);
    await stage.release(cue);
  };
  await Promise.all([stage.request(route, askIn(chat, model, cue)), stop()]);
  await chat.status(route, "paused");
}

export const stops: Scenario = realScenario({
  id: "OPENAI-CANCEL-001",
  title: "A pause or an interrupt ends a chat completion that waits for the model",
  scope: "Two new conversations, each stopped during its first model call. No client hangs up.",
  profile: GATEWAY_PROFILE,
  runs: 2,

  async drive(stage) {
    const model = await openGateway(stage);
    await Promise.all(STOPS.map((route) => stopDuringCall(stage, model, route)));
  },

  rules: [
    rule({
      name: "stop-is-a-conflict",
      promise: "A chat completion whose conversation is paused or interrupted gets 409, and no answer",
      symptom: "A chat completion whose conversation was paused or interrupted did not get 409 with no answer",
      severity: "medium",
      wrongCases: [edit.status("interrupt", 200), edit.status("pause", 500)],
      check: (record) => each(STOPS, (route) => httpStatusIs(record, route, 409)),
    }),
    rule({
      name: "stays-stopped",
      promise: "The conversation of a chat completion stays paused after a stop, and calls the model no more",
      symptom: "A chat completion's conversation called the model after it was stopped, or did not stay paused",
      severity: "critical",
      wrongCases: [edit.repeat("pause", { kind: "model-call" })],
      check: (record) =>
        each(STOPS, (route) => all(chatStatusIs(record, route, "paused"), modelCallCountIs(record, route, 1))),
    }),
  ],
});

const SUFFIX = "The profile's own text.";

function appending(file: string): Answer {
  return running(`printf x >> ${file}`);
}

async function changeSettings(stage: Stage, label: string, conversation_settings_diff: object): Promise<void> {
  await stage.json(label, post("/api/settings", { conversation_settings_diff }, "PATCH"), 200, Anything);
}

export const consent: Scenario = realScenario({
  id: "OPENAI-CONFIRM-001",
  title: "Under the server's confirmation mode, a chat completion runs no command without consent",
  scope: "One conversation with a terminal: a command that the user accepts, and one that the user argues against.",
  profile: GATEWAY_PROFILE,
  // It changes the settings and the agent of every chat completion.
  alone: true,
  cost: 0.4,

  async drive(stage) {
    const model = await openGateway(stage, { tools: [{ name: "terminal" }], system_message_suffix: SUFFIX });
    await changeSettings(stage, "confirm", { confirmation_mode: true, security_analyzer: "none" });
    const chat = futureChat(stage, "chat");
    const accepted = `accepted-${stage.nonce("file")}`;
    const unwanted = `unwanted-${stage.nonce("file")}`;
    const cue = await question(stage, "asks", appending(accepted), appending(unwanted));
    await stage.request("asks", askIn(chat, model, cue));
    await changeSettings(stage, "confirm no more", { confirmation_mode: false, security_analyzer: "llm" });
    await chat.status("asks");
    await chat.file(accepted, "before consent");

    await chat.act("accept", "events/respond_to_confirmation", { accept: true });
    await chat.settle("accept", cue, { calls: 2 });
    await chat.file(accepted, "accepted");

    const objection = await question(stage, "objects", inText);
    await stage.request("objects", askIn(chat, model, `No, do not run that. ${objection}`));
    // The reply can come while the run that the question has started is still going on.
    await chat.settle("objects", objection, { patient: true });
    await chat.file(unwanted, "unwanted");
    await chat.delete("delete");
  },

  rules: [
    rule({
      name: "waits-for-consent",
      promise: "In confirmation mode, a chat completion gets 409, and its command runs only once the user accepts it",
      symptom: "A chat completion's command ran without consent or not after it, or the request did not get 409",
      severity: "critical",
      wrongCases: [edit.text("before consent", "x"), edit.status("asks", 200)],
      check: (record) =>
        all(
          didNotRun(record, "before consent", "the command"),
          httpStatusIs(record, "asks", 409),
          chatStatusIs(record, "asks", "waiting_for_confirmation"),
          () => fileHas(record, "accepted", "x"),
        ),
    }),
    rule({
      name: "active-agent",
      promise: "A chat completion runs the server's active agent profile, with that profile's system text",
      symptom: "A chat completion did not run the active agent profile with that profile's system text",
      severity: "medium",
      wrongCases: [edit.replace("asks", "own text", "", { kind: "model-call" })],
      check: (record) => systemTextHas(record, "asks", SUFFIX),
    }),
    rule({
      name: "question-is-no-consent",
      promise: "A chat completion in a conversation that waits for consent does not run the waiting command",
      symptom: "A chat completion ran a command that was still waiting for the user's consent",
      severity: "critical",
      status: "proposed",
      goodCase: edit.text("unwanted", null),
      check(record) {
        const wasWaiting = chatStatusIs(record, "accept", "waiting_for_confirmation").result === "pass";
        return all(
          proof("a command that waits for consent", wasWaiting),
          () => didNotRun(record, "unwanted", "the command that the user objected to"),
          () => wasWritten(record, "accepted"),
        );
      },
    }),
  ],
});
