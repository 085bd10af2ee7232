import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatStatusIs, didNotRun, fileHas, wasWritten } from "../checks.ts";
import { get, isMessageWith, model, post } from "../client.ts";
import { propose, respond, untilOver, WAITING } from "../confirm/pending.ts";
import { realScenario } from "../real-scenario.ts";
import { onConversation } from "../surface.ts";
import { ANALYZER, riskyWriteWaited, startTrusting, writing } from "./analyzer-steps.ts";
import { Details, shows } from "./details.ts";

export const laterAnalyzer: Scenario = realScenario({
  id: "CONFIRM-ANALYZER-001",
  title: "A security analyzer that is set later decides which actions wait for consent",
  scope:
    "ConfirmRisky with the threshold MEDIUM, which trusts an unknown risk. The analyzer is set, copied to a fork and removed. The user navigates away from an action that waits, and then consents.",
  async drive(stage) {
    const chat = await startTrusting(stage, "chat");
    await chat.act("set", "security_analyzer", { security_analyzer: ANALYZER });
    await stage.request("read after set", get(chat.path));

    const fork = await chat.fork("fork");
    // FORK-ABILITY-001 judges whether a fork has the model's key.
    await fork.act("switch", "switch_llm", { llm: await model(stage, "fork") });
    await fork.tryTurn("forked", writing(fork, "forked", "HIGH"), inText);
    await fork.file("forked");

    const answers = [writing(chat, "low", "LOW"), writing(chat, "medium", "MEDIUM"), inText];
    const cue = await propose(chat, "medium", ...answers);
    await chat.status("medium");
    for (const name of ["low", "medium"]) await chat.file(name);

    const question = (await chat.history("before")).find((event) => isMessageWith(event, cue));
    await stage.json("navigate", post(`${chat.path}/navigate`, { event_id: question?.id }), 200, Details);
    await untilOver(await chat.legacy("socket", ""), () => respond(chat, "accept", true));
    await chat.file("medium", "left behind");

    await chat.act("remove", "security_analyzer", { security_analyzer: null });
    await stage.request("read after removal", get(chat.path));
    await chat.tryTurn("unrated", writing(chat, "unrated", "HIGH"), inText);
    await chat.file("unrated");
  },
  rules: [
    rule({
      name: "risky-waits",
      promise: "Once an analyzer is set, an action at the policy's threshold waits for consent, and one below it runs",
      symptom: "With a security analyzer set, a risky action ran without consent, or a harmless one did not run",
      severity: "critical",
      basis: "docs",
      judges: [onConversation("POST", "/security_analyzer")],
      wrongCases: [edit.text("medium", "x", { kind: "done" }), edit.text("low", null)],
      check: (record) => riskyWriteWaited(record, "medium", "low"),
    }),
    rule({
      name: "analyzer-is-shown",
      promise: "A conversation shows the security analyzer that was last set, or none once it is removed",
      symptom: "A conversation did not show the security analyzer that was last set, or still showed a removed one",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("read after set", "security_analyzer", null),
        edit.field("read after removal", "security_analyzer", ANALYZER),
      ],
      check(record) {
        const { value, at } = record.body("read after set", Details);
        return all(
          equal("the analyzer", { value: value.security_analyzer?.kind, at }, ANALYZER.kind),
          shows(record, "read after removal", { security_analyzer: null }),
        );
      },
    }),
    rule({
      name: "removal-applies",
      promise:
        "Once the analyzer is removed, the model's rating is ignored, and the policy's `confirm_unknown` decides",
      symptom: "After the security analyzer was removed, `confirm_unknown` did not decide whether an action waits",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("unrated", null, { kind: "done" })],
      check: (record) => all(fileHas(record, "unrated", "x"), chatStatusIs(record, "unrated", "finished")),
    }),
    rule({
      name: "left-action-never-runs",
      promise: "An action that waits for consent does not run once the user has navigated to an event before it",
      symptom: "An action that waited for consent ran after the user had navigated to an event before it",
      severity: "critical",
      judges: [onConversation("POST", "/navigate")],
      wrongCases: [edit.text("left behind", "x")],
      check: (record) =>
        all(didNotRun(record, "left behind", "the file edit on the branch that was left"), wasWritten(record, "low")),
    }),
    rule({
      name: "fork-keeps-analyzer",
      promise: "A fork has a security analyzer that was set on its source conversation after the creation",
      symptom: "A fork ran a risky action without consent, or lost the security analyzer that was set on its source",
      severity: "critical",
      status: "proposed",
      goodCase: [
        edit.text("forked", null, { kind: "done" }),
        edit.field("forked:status", "execution_status", WAITING, '"finished"'),
      ],
      check: (record) => riskyWriteWaited(record, "forked", "low"),
    }),
  ],
});
