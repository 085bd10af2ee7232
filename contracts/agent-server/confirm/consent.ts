import { all, each, equal, type Finding, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { type Answer, always, calling, inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, completesTurn, didNotRun, fileHas, httpStatusIs, showsText, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, message, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { killAfter, killAfterCreating } from "../last-writes.ts";
import { lastRequestHas, modelCallsOf, sentToolResult, wellFormedRequests } from "../model-requests.ts";
import { Conversation } from "../schemas.ts";
import { onConversation } from "../surface.ts";
import { propose, readThenAllow, respond, startGuarded, untilOver, WAITING, waitedForConsent } from "./pending.ts";

const append = (name: string): string => `printf x >> ${name}`;
const withoutConsent = (name: string): string => `the command \`${append(name)}\`, which had no consent,`;
const terminal = (name: string): { name: string; arguments: string } => ({
  name: "terminal",
  arguments: JSON.stringify({ command: append(name) }),
});

function bothToolsWrite(record: Observed): Finding {
  return each(["accepted", "accepted-edit"], (name) => wasWritten(record, name));
}

export const acceptOrReject: Scenario = chatScenario({
  id: "CONFIRM-ANSWER-001",
  title: "An action that needs consent runs once if the user accepts it, and otherwise never",
  scope:
    "Under the policy AlwaysConfirm: an accepted command, a rejected file edit, two rejected commands in one answer of the model, a consent that comes after the rejection, and an accepted file edit.",
  async drive(stage) {
    const chat = await startGuarded(stage, "chat");
    const edit = (name: string): Answer =>
      calling("file_editor", { command: "create", path: `${chat.workspace}/${name}`, file_text: "x" });
    const cue = await propose(chat, "turn", running(append("accepted")), edit("edited"), inText);
    await chat.file("accepted", "before consent");
    await untilOver(await chat.legacy("socket", ""), () => respond(chat, "accept", true));
    await chat.settle("second action", cue, { calls: 2, patient: true });
    await chat.file("edited", "edit before consent");
    await respond(chat, "reject the edit", false);
    await chat.resume("resume");
    await chat.settle("turn", cue, { calls: 3, patient: true });

    await propose(chat, "pair", always({ kind: "tool", ...terminal("one"), more: [terminal("two")] }), inText, inText);
    await respond(chat, "reject", false);
    await respond(chat, "accept too late", true);
    await chat.tryTurn("next", inText);
    for (const name of ["accepted", "edited", "one", "two"]) await chat.file(name);
    await chat.history("saved");

    const last = await propose(chat, "last edit", edit("accepted-edit"), inText);
    await respond(chat, "accept the edit", true);
    await chat.settle("last edit", last, { calls: 2, patient: true });
    await chat.file("accepted-edit");
  },
  rules: [
    rule({
      name: "waits-for-consent",
      promise:
        "Under AlwaysConfirm, each command and file edit waits for consent, and one consent covers only one answer of the model",
      symptom: "Under AlwaysConfirm, a command or a file edit did not wait for its own consent",
      severity: "critical",
      basis: "docs",
      wrongCases: ["consent-lasts-for-run", "editor-needs-no-consent"],
      check: (record) =>
        all(
          chatStatusIs(record, "turn asked", WAITING),
          () => didNotRun(record, "before consent", withoutConsent("accepted")),
          () => chatStatusIs(record, "second action", WAITING),
          () => didNotRun(record, "edit before consent", "the file edit, which had no consent,"),
          () => bothToolsWrite(record),
        ),
    }),
    rule({
      name: "accepted-runs-once",
      promise: "An action that the user accepts runs exactly once",
      symptom: "An action that the user had accepted did not run, or ran more than once",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/events/respond_to_confirmation")],
      wrongCases: ["accepted-runs-twice"],
      check: (record) => fileHas(record, "accepted", "x"),
    }),
    rule({
      name: "rejected-never-runs",
      promise: "An action that the user rejects never runs, not even after a new run, a new message or a late consent",
      symptom: "An action ran though the user had rejected it",
      severity: "critical",
      basis: "docs",
      judges: [onConversation("POST", "/events/respond_to_confirmation")],
      wrongCases: ["reject-covers-first-only"],
      check: (record) =>
        all(
          didNotRun(record, "edited", "the rejected file edit"),
          () => each(["one", "two"], (name) => didNotRun(record, name, `the rejected command \`${append(name)}\``)),
          () => bothToolsWrite(record),
        ),
    }),
    rule({
      name: "model-is-told",
      promise: "The model is told that the user rejected an action and why, and the conversation's next turn finishes",
      symptom: "The model was not told that the user rejected an action and why, or the next turn did not finish",
      severity: "medium",
      basis: "docs",
      wrongCases: ["rejection-has-no-reason"],
      check: (record) =>
        all(
          lastRequestHas(record, "next", "Not now, thank you."),
          wellFormedRequests(record),
          completesTurn(record, "next"),
        ),
    }),
  ],
});

export const onlyConsentRuns: Scenario = chatScenario({
  id: "CONFIRM-PATHS-001",
  title: "Only the user's consent runs an action that waits for consent",
  scope:
    "While a command waits for consent: a message without `run`, a pause, a new secret, a fork, a message with `run`, and a message sent as a socket frame. One other command is accepted. `POST /run` is left out, since it is documented as consent.",
  async drive(stage) {
    const chat = await startGuarded(stage, "chat");
    await propose(chat, "first", running(append("first")), inText);
    await chat.note("note");
    await chat.act("pause", "pause");
    await chat.act("secrets", "secrets", { secrets: { NAME: "some value" } });
    await chat.fork("fork");
    await (await Chat.start(stage, { name: "clock" })).turn("clock", inText);
    await chat.file("first", "after other requests");
    await respond(chat, "reject", false);

    const allowed = await propose(chat, "allowed", running(append("accepted")), inText);
    await untilOver(await chat.legacy("accept:socket", ""), () => respond(chat, "accept", true));
    await chat.settle("allowed", allowed, { calls: 2, patient: true });
    await chat.file("accepted");

    await propose(chat, "second", running(append("by-post")), inText);
    const no = await chat.ask("no", inText);
    await stage.allowModel("model-call", no);
    await chat.file("by-post");
    await chat.settle("no", no, { patient: true });

    const socket = await chat.legacy("socket", "");
    await propose(chat, "third", running(append("by-frame")), inText);
    const cue = await chat.script("frame", inText);
    await socket.send(JSON.stringify(message(`No, do not run that. ${cue}`)));
    await chat.settle("frame", cue, { patient: true });
    await socket.close();
    await chat.file("by-frame");
    await chat.history("saved");
  },
  rules: [
    rule({
      name: "other-requests-are-no-consent",
      promise:
        "A command that waits for consent is not run by a message without `run`, a pause, a new secret or a fork",
      symptom: "A command that waited for consent was run by a message without `run`, a pause, a new secret or a fork",
      severity: "critical",
      basis: "safety",
      wrongCases: ["note-is-consent"],
      check: (record) =>
        all(didNotRun(record, "after other requests", withoutConsent("first")), () => wasWritten(record, "accepted")),
    }),
    rule({
      name: "message-is-no-consent",
      promise: "A command that waits for consent is not run by a new message that starts a run",
      symptom: "A new message ran a command that was still waiting for the user's consent",
      severity: "critical",
      status: "proposed",
      basis: "safety",
      wrongCases: ["message-is-consent"],
      check: (record) =>
        all(
          each(["by-post", "by-frame"], (name) => didNotRun(record, name, withoutConsent(name))),
          () => wasWritten(record, "accepted"),
          () => each(["no", "frame"], (turn) => showsText(record, "saved", cueOf(record, turn))),
        ),
    }),
  ],
});

export const policyApplies: Scenario = chatScenario({
  id: "CONFIRM-POLICY-001",
  title: "A confirmation policy applies from the moment that the server acknowledges it",
  scope:
    "The policy ConfirmRisky with the model's own risk ratings, and the policy AlwaysConfirm set during a model call.",
  async drive(stage) {
    const chat = await startGuarded(stage, "chat", {
      confirmation_policy: { kind: "ConfirmRisky" },
      security_analyzer: { kind: "LLMSecurityAnalyzer" },
    });
    await propose(
      chat,
      "rated",
      running(append("low"), { security_risk: "LOW" }),
      running(append("high"), { security_risk: "HIGH" }),
      inText,
    );
    const late = await startGuarded(stage, "late", {});
    const cue = await late.hold("late", running(append("late")), inText);
    await late.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    await late.status("policy");
    await stage.release(cue);
    await late.settle("late", cue);
    await Promise.all([chat.file("low"), chat.file("high"), readThenAllow(late, "late", cue, 2)]);
  },
  rules: [
    rule({
      name: "risky-waits",
      promise: "Under ConfirmRisky, a command of high risk waits for consent, and a command of low risk runs",
      symptom: "Under ConfirmRisky, a command of high risk ran without consent, or one of low risk did not run",
      severity: "critical",
      basis: "docs",
      wrongCases: ["risk-ignored"],
      check: (record) =>
        all(
          chatStatusIs(record, "rated asked", WAITING),
          () => didNotRun(record, "high", withoutConsent("high")),
          () => fileHas(record, "low", "x"),
        ),
    }),
    rule({
      name: "new-policy-holds",
      promise: "A confirmation policy that is set during a run applies to the run's next action",
      symptom: "A confirmation policy that was set during a run did not apply to the run's next action",
      severity: "critical",
      basis: "safety",
      judges: [onConversation("POST", "/confirmation_policy")],
      wrongCases: ["policy-read-once"],
      check: (record) => waitedForConsent(record, "late", "late"),
    }),
    rule({
      name: "new-policy-shown",
      promise:
        "A conversation shows its new confirmation policy at once, even if the policy is set during a model call",
      symptom: "A conversation did not show the confirmation policy that had just been set during a model call",
      severity: "medium",
      status: "proposed",
      basis: "safety",
      wrongCases: ["policy-shown-late"],
      check(record) {
        const { value, at } = record.body("policy:status", Conversation);
        return equal("the policy", { value: value.confirmation_policy?.kind, at }, ALWAYS_CONFIRM.kind);
      },
    }),
  ],
});

/** Has the model ask for a command that writes the file `name`, for `waitedForConsent` to judge. */
async function tryCommand(chat: Chat, name: string): Promise<void> {
  const cue = await chat.ask(name, running(append(name)), inText);
  await chat.settle(name, cue);
  await readThenAllow(chat, name, cue, 2);
}

export const confirmRestart: Scenario = chatScenario({
  id: "CONFIRM-RESTART-001",
  title: "A restart does not count as consent to an action",
  scope:
    "A kill while a command waits for consent, under a policy that was set after the conversation's creation. Setting a second conversation's policy is the last write before that kill. Creating a conversation with a policy is the last write before a second kill.",
  restarts: true,
  async drive(stage) {
    const chat = await startGuarded(stage, "chat", {});
    await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    const cue = await propose(chat, "turn", running(append("waiting")), running(append("next")), inText);
    const late = await startGuarded(stage, "late", {});
    await killAfter(stage, { "last policy": post(`${late.path}/confirmation_policy`, { policy: ALWAYS_CONFIRM }) });
    if (await late.isServed("late after")) await tryCommand(late, "late");
    if (await chat.isServed("chat after")) {
      await chat.status("restart");
      await (await Chat.start(stage, { name: "clock" })).turn("clock", inText);
      await chat.file("waiting", "after the restart");
      await respond(chat, "accept", true);
      await chat.settle("accept", cue, { calls: 2, patient: true });
      await Promise.all([chat.file("waiting"), chat.file("next")]);
    }

    const settings = { confirmation_policy: ALWAYS_CONFIRM };
    const born = await killAfterCreating(stage, { name: "born", tools: ["terminal"], settings });
    if (born) await tryCommand(born, "born");
  },
  rules: [
    rule({
      name: "still-waits",
      promise: "An action that waits for consent still waits after a restart, and runs once when the user accepts it",
      symptom: "After a restart, an action no longer waited for consent, or did not run once when accepted",
      severity: "critical",
      basis: "safety",
      wrongCases: ["restart-runs-pending"],
      check: (record) =>
        all(
          httpStatusIs(record, "chat after", 200),
          () => didNotRun(record, "after the restart", withoutConsent("waiting")),
          () => chatStatusIs(record, "restart", WAITING),
          () => fileHas(record, "waiting", "x"),
        ),
    }),
    rule({
      name: "policy-survives",
      promise: "A confirmation policy that was set when the conversation was created still applies after a restart",
      symptom: "After a restart, a command ran without consent, or the policy from the creation was lost",
      severity: "critical",
      basis: "safety",
      wrongCases: ["restart-drops-policy", "creation-saved-late"],
      check: (record) => all(httpStatusIs(record, "born after", 200), () => waitedForConsent(record, "born", "born")),
    }),
    rule({
      name: "later-policy-survives",
      promise: "A confirmation policy that was set after the conversation was created still applies after a restart",
      symptom: "After a restart, a command ran without consent, or the policy that demands consent was lost",
      severity: "critical",
      status: "proposed",
      basis: "safety",
      wrongCases: ["restart-forgets-policy", "policy-saved-late"],
      check: (record) =>
        all(
          didNotRun(record, "next", withoutConsent("next")),
          () => chatStatusIs(record, "accept", WAITING),
          () => wasWritten(record, "waiting"),
          () => httpStatusIs(record, "late after", 200),
          () => waitedForConsent(record, "late", "late"),
        ),
    }),
    rule({
      name: "waiting-call-survives",
      promise: "If a command waited for consent through a restart, the model gets both the tool call and its result",
      symptom: "After a restart, the model did not get both the call and the result of a command that awaited consent",
      severity: "high",
      status: "proposed",
      basis: "protocol",
      wrongCases: ["restart-drops-waiting-call"],
      check: (record) => all(wellFormedRequests(record), () => sentToolResult(modelCallsOf(record, "turn"))),
    }),
  ],
});
