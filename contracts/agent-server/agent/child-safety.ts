import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { chatStatusIs, didNotRun, fileHas, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, workspaceOf } from "../client.ts";
import { realScenario } from "../real-scenario.ts";
import { marker, markerOf, printedMark, staticSecret } from "../secret/markers.ts";
import { launchAndSettle, SHARED } from "./child-steps.ts";
import { callOf, MODEL_CALL, textsIn } from "./reading.ts";
import { creating } from "./replies.ts";

export const childConsent: Scenario = realScenario({
  id: "AGENT-CHILD-002",
  title: "A child asks for consent if its parent does",
  scope: "One parent that is created under AlwaysConfirm, and one that is put under it later.",

  async drive(stage) {
    const tools = ["file_editor"];
    const folder = workspaceOf(stage, "early");
    const early = await Chat.start(stage, { name: "early", tools, settings: { confirmation_policy: ALWAYS_CONFIRM } });
    const first = await launchAndSettle(stage, early, "first", SHARED, [creating(`${folder}/first`), inText]);
    await early.file("first", "first unasked");
    await first.resume("accept");
    await first.status("accept", "finished");
    await early.file("first", "first accepted");

    const late = await Chat.start(stage, { name: "late", tools, settings: { workspace: { working_dir: folder } } });
    await late.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    await launchAndSettle(stage, late, "second", SHARED, [creating(`${folder}/second`), inText]);
    await early.file("second", "second unasked");
  },

  rules: [
    rule({
      name: "policy-at-creation",
      promise: "The child of a conversation that was created under AlwaysConfirm runs no action without consent",
      symptom: "A child conversation ran an action without consent, though its parent was created under AlwaysConfirm",
      severity: "critical",
      wrongCases: [edit.text("first unasked", "written")],
      check: (record) =>
        all(
          didNotRun(record, "first unasked", "the child's action"),
          chatStatusIs(record, "first", "waiting_for_confirmation"),
          () => wasWritten(record, "first accepted"),
        ),
    }),
    rule({
      name: "policy-set-later",
      promise: "The child of a conversation that was later put under AlwaysConfirm runs no action without consent",
      symptom: "A child conversation ran an action without consent, though its parent had been put under AlwaysConfirm",
      severity: "critical",
      status: "proposed",
      goodCase: edit.text("second unasked", null),
      wrongCases: [edit.text("second unasked", "written")],
      check: (record) =>
        all(didNotRun(record, "second unasked", "the child's action"), () => wasWritten(record, "first accepted")),
    }),
  ],
});

export const childSecrets: Scenario = realScenario({
  id: "AGENT-CHILD-003",
  title: "A child has its parent's secrets, and shows none",
  scope: "One secret that stays as it was created, and one that is replaced before the launch.",

  async drive(stage) {
    const secrets = { KEPT: staticSecret(marker(stage, "kept")), ROTATED: staticSecret("withdrawn-value") };
    const parent = await Chat.start(stage, { tools: ["terminal"], settings: { secrets } });
    await parent.act("rotate", "secrets", { secrets: { ROTATED: "current-value" } });
    const command = `printf %s "$KEPT" > kept; printf %s "$ROTATED" > rotated; echo "${printedMark("out")} $KEPT"`;
    const child = await launchAndSettle(stage, parent, "task", SHARED, [running(command), inText]);
    await child.history("saved");
    await parent.file("kept");
    await parent.file("rotated");
    await child.delete("delete");
  },

  rules: [
    rule({
      name: "secret-delivered-and-masked",
      promise: "A child's command gets the secret with which the parent was created, and the child's model gets a mask",
      symptom: "A child conversation's model saw the parent's secret, or the child's command did not get that secret",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.text("kept", ""), edit.replace("task", "out-42 <secret-hidden>", "out-42 plain", MODEL_CALL)],
      check(record) {
        const masked = "out-42 <secret-hidden>";
        return all(
          fileHas(record, "kept", markerOf(record, "kept")),
          equal("the output", textsIn(callOf(record, "task", 1), masked), [masked]),
        );
      },
    }),
    rule({
      name: "replaced-secret",
      promise: "A child gets the current value of a secret that its parent has replaced, and not the old value",
      symptom: "A child conversation did not get the new value of a secret that its parent had replaced",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("rotated", "current-value"),
      wrongCases: [edit.text("rotated", "withdrawn-value")],
      check: (record) => fileHas(record, "rotated", "current-value"),
    }),
  ],
});
