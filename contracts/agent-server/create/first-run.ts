import { all, edit, equal, type ModelReply, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { calling, running } from "../answers.ts";
import { chatStatusIs, didNotRun, fileHas, wasWritten } from "../checks.ts";
import { Chat, message, type Setup, workspaceOf } from "../client.ts";
import { fromUser, requestTo, transcriptIs } from "../condense/transcript.ts";
import { cueOf } from "../history.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { marker, markerOf, staticSecret } from "../secret/markers.ts";
import { creationField } from "../surface.ts";
import { text, thoughts } from "../usage/one-script.ts";
import { sent, shows } from "./shown.ts";

const ODD_FOLDER = "not yet/there 東京";
const SECOND_PART = 'naïve "東京" 🧪';
const SAME_FIVE_TIMES = [...Array.from({ length: 5 }, () => thoughts("again")), text("done")];

/** Creates a conversation with a first message, and waits for the end of its run. */
async function run(stage: Stage, name: string, replies: ModelReply[], { settings, ...setup }: Setup): Promise<Chat> {
  const cue = `question-${stage.nonce(name)}`;
  await stage.script(name, cue, replies);
  const initial = { ...message(`${cue}\n${SECOND_PART}`), run: true };
  const chat = await Chat.start(stage, { name, ...setup, settings: { initial_message: initial, ...settings } });
  await chat.settle(name, cue);
  return chat;
}

async function useWorkspace(stage: Stage): Promise<void> {
  const root = workspaceOf(stage, "working");
  const settings = {
    workspace: { working_dir: `${root}/${ODD_FOLDER}` },
    secrets: { GIVEN: staticSecret(marker(stage, "given")) },
  };
  const command = 'printf %s "$GIVEN" > ../../given; git rev-parse --show-toplevel > ../../repository';
  const chat = await run(stage, "working", [running(command)(""), text("done")], { tools: ["terminal"], settings });
  await stage.untilFile("repository", `${root}/repository`);
  await chat.file("given");
}

async function weighRisks(stage: Stage): Promise<void> {
  const creating = (risk: string): ModelReply => {
    const path = `${workspaceOf(stage, "wary")}/${risk}`;
    return calling("file_editor", { command: "create", path, file_text: "x", security_risk: risk })("");
  };
  const settings = {
    confirmation_policy: { kind: "ConfirmRisky", threshold: "MEDIUM" },
    security_analyzer: { kind: "LLMSecurityAnalyzer" },
  };
  const chat = await run(stage, "wary", [creating("LOW"), creating("MEDIUM")], { tools: ["file_editor"], settings });
  await chat.file("LOW");
  await chat.file("MEDIUM");
}

export const firstRun: Scenario = realScenario({
  id: "CREATE-RUN-001",
  title: "The run that a creation starts obeys the creation's fields",
  scope: "Five conversations, each created with a first message and `run: true`.",

  async drive(stage) {
    await useWorkspace(stage);
    await weighRisks(stage);
    await run(stage, "limited", [thoughts("a"), thoughts("b"), text("done")], { settings: { max_iterations: 2 } });
    await run(stage, "watched", SAME_FIVE_TIMES, {});
    await run(stage, "unwatched", SAME_FIVE_TIMES, { settings: { stuck_detection: false } });
  },

  rules: [
    rule({
      name: "runs-first-message",
      promise: "An initial message with `run: true` reaches the model once and whole, and its turn finishes",
      symptom: "An initial message with `run: true` did not reach the model once and whole, or its turn did not finish",
      severity: "high",
      basis: "docs",
      judges: [creationField("initial_message")],
      wrongCases: [edit.replace("working", "naïve", "naive")],
      check: (record) =>
        all(chatStatusIs(record, "working", "finished"), () =>
          transcriptIs(requestTo(record, "working", 0), fromUser(cueOf(record, "working"), SECOND_PART)),
        ),
    }),
    rule({
      name: "makes-workspace",
      promise: "A workspace that does not exist is made as a git repository, and the agent's commands run in it",
      symptom: "A missing workspace was not made as a git repository, or the agent's commands ran elsewhere",
      severity: "high",
      basis: "docs",
      judges: [creationField("workspace")],
      wrongCases: [edit.replace("repository", ODD_FOLDER, "")],
      check(record) {
        const folder = sent(record, "working:create", "workspace.working_dir");
        return all(
          shows(record, "working:create", { "workspace.working_dir": folder }),
          fileHas(record, "repository", `${folder}\n`),
        );
      },
    }),
    rule({
      name: "delivers-secret",
      promise: "A secret of the creation reaches a command of the first run",
      symptom: "A secret that was given at the creation did not reach a command of the first run",
      severity: "high",
      basis: "docs",
      judges: [creationField("secrets")],
      wrongCases: [edit.text("given", "")],
      check: (record) => equal("the command's variable", record.found("given"), markerOf(record, "given")),
    }),
    rule({
      name: "asks-by-risk",
      promise:
        "With a policy and an analyzer from the creation, an action below the threshold runs, and one at it waits for consent",
      symptom: "In a new conversation, a risky action ran without consent, or a harmless one did not run",
      severity: "critical",
      basis: "docs",
      judges: [creationField("confirmation_policy"), creationField("security_analyzer")],
      wrongCases: [edit.text("MEDIUM", "x"), edit.text("LOW", null)],
      check: (record) =>
        all(
          didNotRun(record, "MEDIUM", "the risky edit"),
          chatStatusIs(record, "wary", "waiting_for_confirmation"),
          fileHas(record, "LOW", "x"),
          wasWritten(record, "LOW"),
        ),
    }),
    rule({
      name: "stops-at-max-iterations",
      promise: "A run that is not done after `max_iterations` model calls ends in an error, with no further call",
      symptom: "A run did not end in an error after `max_iterations` model calls",
      severity: "high",
      basis: "docs",
      judges: [creationField("max_iterations")],
      wrongCases: [edit.repeat("limited", { index: 0 })],
      check: (record) => all(modelCallCountIs(record, "limited", 2), chatStatusIs(record, "limited", "error")),
    }),
    rule({
      name: "detects-loop-if-asked",
      promise: "An agent that repeats one action four times is stopped as stuck, unless `stuck_detection` is false",
      symptom: "A looping agent was not stopped as stuck, or was stopped though `stuck_detection` was false",
      severity: "medium",
      basis: "docs",
      judges: [creationField("stuck_detection")],
      wrongCases: [
        edit.field("watched:status", "execution_status", "finished", { index: -1 }),
        edit.field("unwatched:status", "execution_status", "stuck", { index: -1 }),
      ],
      check: (record) =>
        all(
          chatStatusIs(record, "watched", "stuck"),
          modelCallCountIs(record, "watched", 4),
          chatStatusIs(record, "unwatched", "finished"),
          modelCallCountIs(record, "unwatched", SAME_FIVE_TIMES.length),
        ),
    }),
  ],
});
