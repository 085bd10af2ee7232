import { all, edit, equal, type Observed, proof, rule, type Scenario, type Seen } from "../../kit/index.ts";
import { chatStatusIs } from "../checks.ts";
import { noLeak, noServerError } from "../common/rules.ts";
import { routeScenario } from "../real-scenario.ts";
import { marker, noSecretIn, staticSecret } from "../secret/markers.ts";
import { AcpChat, installProgram, logOfPrompts, readLog, sessionCalls } from "./acp-steps.ts";
import { eventsOf, statusesAre } from "./reading.ts";

function errorCodesIn(record: Observed, label: string): Seen<unknown[]> {
  const { value, at } = eventsOf(record, label, "ConversationErrorEvent");
  return { value: value.map(({ code }) => code), at };
}

export const acpFailures: Scenario = routeScenario({
  id: "AGENT-ACP-004",
  title: "A failure of an ACP agent ends in a true status, and shows no secret",
  scope: "An agent that refuses one prompt, one that wants a login, and one that falls silent. No agent that crashes.",
  runs: 1,

  async drive(stage) {
    await installProgram(stage);
    const settings = { secrets: { TOKEN: staticSecret(marker(stage, "token")) } };
    const refusing = await AcpChat.start(stage, "refusing", {}, settings);
    await refusing.turn("fail always");
    await refusing.chat.history("after refusal");
    await refusing.turn("echo next");
    await readLog(stage, "refusing");
    await refusing.chat.delete("delete");

    const locked = await AcpChat.start(stage, "locked", { acp_args: ["locked"] }, settings);
    await locked.send("echo locked");
    await locked.chat.status("locked", "error");
    // The server refuses a run until the failed one is wholly over, and has saved all of its events.
    await locked.chat.resume("locked again");
    await locked.chat.history("locked history");
    await locked.chat.delete("delete");

    const silent = await AcpChat.start(stage, "silent", { acp_prompt_timeout: 0.2 });
    await silent.send("wait for ever");
    await silent.chat.status("silent", "error");
    await silent.switchModel("silent switch", "silent");
    await readLog(stage, "silent");
    await silent.chat.delete("delete");
  },

  rules: [
    rule({
      name: "refused-prompt",
      promise: "A prompt that an ACP agent refuses ends in the status error, with one event of the code ACPPromptError",
      symptom: "An ACP agent's refusal of a prompt was not reported as one error with the code ACPPromptError",
      severity: "medium",
      wrongCases: [edit.replace("after refusal", "ACPPromptError", "RequestError")],
      check: (record) =>
        all(
          chatStatusIs(record, "fail always", "error"),
          equal("the errors", errorCodesIn(record, "after refusal"), ["ACPPromptError"]),
        ),
    }),
    rule({
      name: "goes-on-after-refusal",
      promise: "After an ACP agent has refused one message, the user's next message reaches that agent",
      symptom: "After an ACP agent refused one message, the user's next message did not reach that agent",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("refusing log", logOfPrompts("fail always", "echo next")),
      wrongCases: [edit.replace("refusing log", "echo next", "fail always")],
      check(record) {
        const { value, at } = sessionCalls(record, "refusing log", "prompt");
        return equal("as the last call", { value: value.at(-1), at }, "prompt echo next");
      },
    }),
    rule({
      name: "login-needed",
      promise:
        "An ACP agent that wants a login ends the run in the status error, with an event of the code ACPAuthRequired",
      symptom: "An ACP agent's demand for a login was not reported as an error with the code ACPAuthRequired",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("locked history", "ACPAuthRequired", "ACPInitError")],
      check(record) {
        const { value, at } = errorCodesIn(record, "locked history");
        return all(
          chatStatusIs(record, "locked", "error"),
          equal("the first error", { value: value[0], at }, "ACPAuthRequired"),
        );
      },
    }),
    rule({
      name: "failed-start-is-masked",
      promise: "The history of a conversation whose ACP agent fails to start shows no secret from the agent's message",
      symptom: "The history showed a secret from the error message of an ACP agent that failed to start",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("locked history", "marker-token-", "masked-"),
      wrongCases: [edit.replace("locked history", "masked-", "marker-token-")],
      check(record) {
        const { body, seq } = record.reply("locked history");
        return all(
          noSecretIn([{ content: body, what: "the history", at: seq }]),
          proof("the agent's message in the history", body.text.includes("REFUSED with")),
        );
      },
    }),
    rule({
      name: "silence-times-out",
      promise:
        "After acp_prompt_timeout of silence, an ACP agent's turn is cancelled as an error, and a change of model gets 504",
      symptom: "A silent ACP agent's turn or change of model was not ended with a time-out error",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("silent switch", 200), edit.replace("silent log", "session/cancel", "other")],
      check: (record) =>
        all(
          chatStatusIs(record, "silent", "error"),
          equal("the calls", sessionCalls(record, "silent log", "prompt", "cancel"), [
            "prompt wait for ever",
            "cancel",
          ]),
          statusesAre(record, { "silent switch": 504 }),
        ),
    }),
    noLeak("locked history"),
    noServerError("silent switch"),
  ],
});
