import { all, edit, rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { Chat, get, isMessageWith, post } from "../client.ts";
import { WAITING } from "../confirm/pending.ts";
import { realScenario } from "../real-scenario.ts";
import { Success } from "../schemas.ts";
import { ANALYZER, riskyWriteWaited, startTrusting, writing } from "./analyzer-steps.ts";
import { answerOf, branchIs } from "./branch-checks.ts";
import { Details, shows } from "./details.ts";

const FORK_LABELS = { title: "A side road", tags: { road: "side" } };

export const choicesSurvive: Scenario = realScenario({
  id: "STORE-KILL-005",
  title: "A navigation, a security analyzer and a fork's origin survive a kill",
  scope: "One kill, at once after a navigation and the setting of an analyzer were acknowledged.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    const guarded = await startTrusting(stage, "guarded");
    await chat.turn("first", inText);
    await chat.note("left behind", `question-${stage.nonce("first")}`);
    const answer = (await chat.history("before")).find((event) => isMessageWith(event, "answer-"));
    const fork = await chat.fork("fork", { from_event_id: answer?.id, ...FORK_LABELS });

    const navigate = post(`${chat.path}/navigate`, { event_id: answer?.id });
    const analyzer = post(`${guarded.path}/security_analyzer`, { security_analyzer: ANALYZER });
    const replies = await stage.restartAfter({ navigate, analyzer });
    await stage.bodyOf(navigate, replies.navigate, 200, Details);
    await stage.bodyOf(analyzer, replies.analyzer, 200, Success);

    await stage.request("read", get(chat.path));
    await chat.tryTurn("second", inText);
    await fork.history("fork history");
    await stage.request("read fork", get(fork.path));
    await guarded.tryTurn("high", writing(guarded, "low", "LOW"), writing(guarded, "high", "HIGH"), inText);
    for (const name of ["low", "high"]) await guarded.file(name);
  },
  rules: [
    rule({
      name: "navigation-survives",
      promise: "After a kill, a conversation goes on from the event that a client had navigated to",
      symptom: "After a kill, a conversation did not go on from the event that the client had navigated to",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("read", "leaf_event_id", null), edit.replace("second", "answer-", "other-")],
      check: (record) =>
        all(shows(record, "read", { leaf_event_id: answerOf(record, "first") }), branchIs(record, "second", ["first"])),
    }),
    rule({
      name: "fork-survives",
      promise: "After a kill, a fork has the same title, tags, origin, head and times, even once it has been opened",
      symptom: "After a kill, a fork's title, tags, origin, head or times had changed",
      severity: "high",
      wrongCases: [edit.field("read fork", "tags", {}), edit.field("read fork", "updated_at", "2999-01-01T00:00:00Z")],
      check(record) {
        const { created_at, updated_at } = record.body("fork", Details).value;
        return shows(record, "read fork", {
          ...FORK_LABELS,
          forked_from_conversation_id: record.body("chat:create", Details).value.id,
          forked_from_event_id: answerOf(record, "first"),
          leaf_event_id: answerOf(record, "first"),
          created_at,
          updated_at,
        });
      },
    }),
    rule({
      name: "analyzer-survives",
      promise: "A security analyzer that was set after the conversation was created still applies after a restart",
      symptom: "After a restart, a risky action ran without consent, or the security analyzer was lost",
      severity: "critical",
      status: "proposed",
      goodCase: [
        edit.text("high", null, { kind: "done" }),
        edit.field("high:status", "execution_status", WAITING, '"finished"'),
      ],
      check: (record) => riskyWriteWaited(record, "high", "low"),
    }),
  ],
});
