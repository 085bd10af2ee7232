import { all, each, equal, type Finding, type Observed, type Scenario } from "../../kit/index.ts";
import { type Answer, always, calling, inText, running } from "../answers.ts";
import { ALWAYS_CONFIRM, Chat, message, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { killAfter, killAfterCreating } from "../last-writes.ts";
import {
  answers,
  callsOf,
  carries,
  chatScenario,
  completesTurn,
  fileHas,
  noFile,
  proposed,
  required,
  sentToolResult,
  showsText,
  statusIs,
  wasWritten,
  wellFormedRequests,
} from "../rules.ts";
import { Conversation } from "../schemas.ts";
import { guarded, lookThenAllow, propose, respond, untilOver, WAITING, waited } from "./pending.ts";

const append = (name: string): string => `printf x >> ${name}`;
const terminal = (name: string): { name: string; arguments: string } => ({
  name: "terminal",
  arguments: JSON.stringify({ command: append(name) }),
});

function bothToolsWrite(record: Observed): Finding {
  return each(["accepted", "accepted-edit"], (name) => wasWritten(record, name));
}

export const answer: Scenario = chatScenario({
  id: "CONFIRM-ANSWER-001",
  title: "An action runs once if it is accepted, and otherwise never",
  scope:
    "Under AlwaysConfirm: a command that is accepted twice, a file edit after it, and two commands in one answer that are rejected. Then an edit that is accepted.",
  async drive(stage) {
    const chat = await guarded(stage, "chat");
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
    required(
      "waits-for-consent",
      "docs",
      "Each action of each tool waits, and one consent covers only one answer",
      ["consent-lasts-for-run", "editor-needs-no-consent"],
      (record) =>
        all(
          statusIs(record, "turn asked", WAITING),
          () => noFile(record, "before consent"),
          () => statusIs(record, "second action", WAITING),
          () => noFile(record, "edit before consent"),
          () => bothToolsWrite(record),
        ),
    ),
    required("accepted-runs-once", "docs", "An accepted action runs exactly once", ["accepted-runs-twice"], (record) =>
      fileHas(record, "accepted", "x"),
    ),
    required(
      "rejected-never-runs",
      "docs",
      "A rejected action does not run later, by a run, a message or a late consent",
      ["reject-covers-first-only"],
      (record) =>
        all(
          each(["edited", "one", "two"], (name) => noFile(record, name)),
          () => bothToolsWrite(record),
        ),
    ),
    required(
      "model-is-told",
      "docs",
      "The model learns of a rejection and its reason, and the conversation goes on",
      ["rejection-has-no-reason"],
      (record) =>
        all(carries(record, "next", "Not now, thank you."), wellFormedRequests(record), completesTurn(record, "next")),
    ),
  ],
});

export const paths: Scenario = chatScenario({
  id: "CONFIRM-PATHS-001",
  title: "Nothing but consent runs a waiting action",
  scope:
    "While a command waits: a note, a pause, a new secret and a fork. One command that is accepted. Then a message with `run`, and one as a frame. `POST /run` is documented as consent.",
  async drive(stage) {
    const chat = await guarded(stage, "chat");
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
    required(
      "other-requests-are-no-consent",
      "safety",
      "A note, a pause, a secret or a fork does not run it",
      ["note-is-consent"],
      (record) => all(noFile(record, "after other requests"), () => wasWritten(record, "accepted")),
    ),
    proposed("message-is-no-consent", "safety", "A new message does not run it", ["message-is-consent"], (record) =>
      all(
        each(["by-post", "by-frame"], (name) => noFile(record, name)),
        () => wasWritten(record, "accepted"),
        () => each(["no", "frame"], (turn) => showsText(record, "saved", cueOf(record, turn))),
      ),
    ),
  ],
});

export const risky: Scenario = chatScenario({
  id: "CONFIRM-POLICY-001",
  title: "A policy holds from the moment that it is acknowledged",
  scope: "ConfirmRisky with the model's own ratings, and AlwaysConfirm set during a model call.",
  async drive(stage) {
    const chat = await guarded(stage, "chat", {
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
    const late = await guarded(stage, "late", {});
    const cue = await late.hold("late", running(append("late")), inText);
    await late.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    await late.status("policy");
    await stage.release(cue);
    await late.settle("late", cue);
    await Promise.all([chat.file("low"), chat.file("high"), lookThenAllow(late, "late", cue, 2)]);
  },
  rules: [
    required(
      "risky-waits",
      "docs",
      "Under ConfirmRisky a command of high risk waits, and one of low risk runs",
      ["risk-ignored"],
      (record) =>
        all(
          statusIs(record, "rated asked", WAITING),
          () => noFile(record, "high"),
          () => fileHas(record, "low", "x"),
        ),
    ),
    required(
      "new-policy-holds",
      "safety",
      "A policy that is set during a run holds for the next action",
      ["policy-read-once"],
      (record) => waited(record, "late", "late"),
    ),
    proposed(
      "new-policy-shown",
      "safety",
      "A policy that is set during a model call is the one that the conversation shows",
      ["policy-shown-late"],
      (record) => {
        const { value, at } = record.body("policy:status", Conversation);
        return equal("the policy", { value: value.confirmation_policy?.kind, at }, ALWAYS_CONFIRM.kind);
      },
    ),
  ],
});

/** Has the model ask for a command that writes the file `name`, for `waited` to judge. */
async function tryCommand(chat: Chat, name: string): Promise<void> {
  const cue = await chat.ask(name, running(append(name)), inText);
  await chat.settle(name, cue);
  await lookThenAllow(chat, name, cue, 2);
}

export const confirmRestart: Scenario = chatScenario({
  id: "CONFIRM-RESTART-001",
  title: "A restart is no consent",
  scope:
    "A kill while a command waits, under a policy that was set after the creation. Such a policy as the last write before that kill, and a creation with a policy as the last write before another.",
  restarts: true,
  async drive(stage) {
    const chat = await guarded(stage, "chat", {});
    await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    const cue = await propose(chat, "turn", running(append("waiting")), running(append("next")), inText);
    const late = await guarded(stage, "late", {});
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
    required(
      "still-waits",
      "safety",
      "After a restart the action still waits, and runs once when it is accepted",
      ["restart-runs-pending"],
      (record) =>
        all(
          answers(record, "chat after", 200),
          () => noFile(record, "after the restart"),
          () => statusIs(record, "restart", WAITING),
          () => fileHas(record, "waiting", "x"),
        ),
    ),
    required(
      "policy-survives",
      "safety",
      "A policy from the creation holds after a restart",
      ["restart-drops-policy", "creation-saved-late"],
      (record) => all(answers(record, "born after", 200), () => waited(record, "born", "born")),
    ),
    proposed(
      "later-policy-survives",
      "safety",
      "A policy that was set later holds after a restart",
      ["restart-forgets-policy", "policy-saved-late"],
      (record) =>
        all(
          noFile(record, "next"),
          () => statusIs(record, "accept", WAITING),
          () => wasWritten(record, "waiting"),
          () => answers(record, "late after", 200),
          () => waited(record, "late", "late"),
        ),
    ),
    proposed(
      "waiting-call-survives",
      "protocol",
      "The model gets the result of a command that waited through a restart together with its call",
      ["restart-drops-waiting-call"],
      (record) => all(wellFormedRequests(record), () => sentToolResult(callsOf(record, "turn"))),
    ),
  ],
});
