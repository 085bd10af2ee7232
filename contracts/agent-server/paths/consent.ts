import { all, edit, equal, type Finding, type Observed, proof, rule } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatStatusIs, didNotRun, entryNumberOf } from "../checks.ts";
import { ALWAYS_CONFIRM } from "../client.ts";
import { respond, untilOver, WAITING } from "../confirm/pending.ts";
import { writeFiles } from "../files.ts";
import { modelCallsOf } from "../model-requests.ts";
import type { Guarantee } from "./cross.ts";
import { creating, editing, scriptTurn, workspace } from "./turns.ts";

/** Each run of the first edit adds one x to this text. */
export const NO_RUNS = "runs:";
const ONE_RUN = `${NO_RUNS}x`;

function acceptedEditRan(record: Observed): Finding {
  return proof("the effect of the accepted edit", record.found("tally").value?.startsWith(ONE_RUN) ?? false);
}

export const consent: Guarantee = {
  family: "CONFIRM",
  number: "001",
  title: "an action runs once if the user accepts it, and otherwise never",
  scope:
    "Under the policy AlwaysConfirm, the model asks for two file edits in turn. The user accepts the first, rejects the second, and runs the conversation again. A delegation is accepted.",

  async drive(stage, path) {
    await writeFiles(stage, workspace(stage), { tally: NO_RUNS });
    const counting = editing(stage, "tally", { command: "str_replace", old_str: NO_RUNS, new_str: ONE_RUN });
    const answers = [counting, creating(stage, "rejected"), inText];
    const { cue } = await scriptTurn(stage, path, "turn", answers, { holdFirst: true });
    const chat = await path.start(stage, { confirmation_policy: ALWAYS_CONFIRM }, { cue, run: true });
    const runBy = async (label: string, action: () => Promise<unknown>): Promise<void> =>
      untilOver(await chat.legacy(`${label}:socket`, ""), action);

    await stage.untilModelCalls(cue, 1);
    await runBy("first answer", () => stage.release(cue));
    if (path.delegates) {
      await chat.status("delegation asked");
      await runBy("delegate", () => respond(chat, "delegate", true));
    }
    await chat.status("asked");
    await chat.file("tally", "before consent");

    await runBy("accept", () => respond(chat, "accept", true));
    await respond(chat, "reject", false);
    await runBy("resume", () => chat.resume("resume"));
    await chat.status("resume");
    await chat.file("tally");
    await chat.file("rejected");
  },

  rules: [
    rule({
      name: "delegation-waits",
      promise: "the sub-agent does not begin under the policy AlwaysConfirm until the user accepts the delegation",
      symptom: "the sub-agent began under AlwaysConfirm before the user had accepted the delegation",
      severity: "critical",
      basis: "docs",
      wrongCases: [
        edit.move("turn", "delegate", { index: 1 }),
        edit.field("delegation asked:status", "execution_status", "finished"),
      ],
      check(record) {
        const accepted = entryNumberOf(record, "request", "delegate");
        const calls = modelCallsOf(record, "turn").filter(({ at }) => at < accepted);
        return all(
          equal("as the number of model calls before the consent", { value: calls.length, at: accepted }, 1),
          chatStatusIs(record, "delegation asked", WAITING),
        );
      },
    }),
    rule({
      name: "waits-for-consent",
      promise: "a file edit under the policy AlwaysConfirm waits for the user's consent",
      symptom: "a file edit did not wait for the user's consent under AlwaysConfirm",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.text("before consent", ONE_RUN), edit.field("asked:status", "execution_status", "finished")],
      check: (record) =>
        all(
          equal("an edit with no consent not to run, and so the text", record.found("before consent"), NO_RUNS),
          () => chatStatusIs(record, "asked", WAITING),
          () => acceptedEditRan(record),
        ),
    }),
    rule({
      name: "accepted-runs-once",
      promise: "a file edit that the user accepts runs exactly once",
      symptom: "a file edit that the user had accepted did not run exactly once",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("tally", `${ONE_RUN}x`), edit.text("tally", NO_RUNS)],
      check: (record) => equal("one x for each run of the accepted edit:", record.found("tally"), ONE_RUN),
    }),
    rule({
      name: "rejected-never-runs",
      promise: "a file edit that the user rejects never runs, and the turn can finish without it",
      symptom: "a rejected file edit ran, or the turn did not finish without it",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.text("rejected", "x"), edit.field("resume:status", "execution_status", "error")],
      check: (record) =>
        all(
          didNotRun(record, "rejected", "the rejected file edit"),
          () => chatStatusIs(record, "resume", "finished"),
          () => acceptedEditRan(record),
        ),
    }),
  ],
};
