import { all, each, edit, equal, proof, rule, type Scenario } from "../../kit/index.ts";
import { held, inText } from "../answers.ts";
import { chatStatusIs, fileHas, httpStatusIs } from "../checks.ts";
import { Chat, get, NO_SUCH_ID, post, shellIn, workspaceOf } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { shellQuoted } from "../files.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { childIdOf, Launched, launch, launchAndSettle, SHARED } from "./child-steps.ts";
import {
  beginsAfresh,
  callOf,
  folderOf,
  idOf,
  MODEL_CALL,
  replyHas,
  statusesAre,
  textsIn,
  tokensAre,
} from "./reading.ts";
import { saying } from "./replies.ts";

const TITLE = "Größe 東京";
const SETTINGS = { tags: { team: "blue" }, max_iterations: 7, stuck_detection: false };
const REPOSITORY = [
  "git init -q -b main",
  "touch committed",
  "git add committed",
  "git -c user.name=a -c user.email=a@example.invalid commit -qm first",
  "touch uncommitted",
].join(" && ");

export const children: Scenario = realScenario({
  id: "AGENT-CHILD-001",
  title: "A child conversation has its parent's settings, and a history and a life of its own",
  scope: "Children in the parent's folder, in a worktree, and of a parent whose folder has no commit.",
  runs: 2,

  async drive(stage) {
    await shellIn(stage, workspaceOf(stage, "parent"), REPOSITORY);
    const agent = { agent_context: { system_message_suffix: "PROMPT-OF-PARENT" } };
    const parent = await Chat.start(stage, { name: "parent", tools: ["task_tracker"], agent, settings: SETTINGS });
    await parent.turn("own turn", saying("Done.", { input: 500, output: 50 }));
    await stage.request("empty task", post(`${parent.path}/children`, { task: "", ...SHARED }));
    await stage.request("odd isolation", post(`${parent.path}/children`, { task: "A task", isolation: "none" }));
    await stage.request("no parent", post(`/api/conversations/${NO_SUCH_ID}/children`, { task: "A task" }));

    const isolated = await launchAndSettle(stage, parent, "isolated", {}, [inText]);
    await parent.shell(`ls ${shellQuoted(isolated.workspace)} > listing`);
    await parent.file("listing");
    const shared = await launch(stage, parent, "shared", { ...SHARED, title: TITLE }, [held(inText)]);
    await stage.untilModelCalls(shared.cue, 1);
    await stage.request("parent of two", get(parent.path));
    await isolated.delete("delete child");
    await stage.request("parent of one", get(parent.path));
    await parent.delete("delete parent");
    await stage.release(shared.cue);
    await shared.chat.settle("shared", shared.cue);
    await stage.request("child", get(shared.chat.path));

    const plain = await Chat.start(stage, { name: "plain" });
    await stage.request(
      "no commit",
      post(`${plain.path}/children`, { task: await plain.script("plain task", inText) }),
    );
  },

  rules: [
    rule({
      name: "launch-reply",
      promise: "The reply to a child's launch names its parent, its title, its folder and the isolation that it got",
      symptom: "The reply to a child conversation's launch had the wrong parent, title, folder or isolation",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("shared", "isolation", "worktree"), edit.field("isolated", "title", TITLE)],
      check(record) {
        const parent = { parent_conversation_id: idOf(record, "parent") };
        return all(
          replyHas(record, "shared", { ...parent, ...SHARED, title: TITLE, workspace: folderOf(record, "parent") }),
          replyHas(record, "isolated", { ...parent, isolation: "worktree", title: null }),
          each(["shared", "isolated"], (label) => {
            const { value, at } = record.body(label, Launched);
            return equal("the status", { value: value.status, at }, "idle", "running", "finished");
          }),
        );
      },
    }),
    rule({
      name: "fresh-start",
      promise:
        "A child's model gets the task as its only message, and the child's usage has only the child's own calls",
      symptom: "A child conversation did not begin with only its task, or its usage had calls that were not its own",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("shared", "messages.-1.role", "assistant", MODEL_CALL),
        edit.replace("child", '"prompt_tokens":1,', '"prompt_tokens":501,'),
      ],
      check: (record) =>
        all(beginsAfresh(callOf(record, "shared", 0), cueOf(record, "shared")), tokensAre(record, "child", 1, 1)),
    }),
    rule({
      name: "inherits-settings",
      promise: "A child has the model, the prompt, the tools, the tags and the limits of its parent",
      symptom: "A child conversation lacked its parent's model, prompt, tools, tags or limits",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("child", "max_iterations", 500),
        edit.replace("isolated", "PROMPT-OF-PARENT", "", MODEL_CALL),
      ],
      check(record) {
        const parent = callOf(record, "own turn", 0).value;
        const sameAgent = each(["shared", "isolated"], (label) => {
          const call = callOf(record, label, 0);
          const offered = { value: [call.value?.model, call.value?.tools], at: call.at };
          return all(
            equal("the prompt", textsIn(call, "PROMPT-OF-PARENT"), ["PROMPT-OF-PARENT"]),
            equal("the model and the tools", offered, [parent?.model, parent?.tools]),
          );
        });
        return all(replyHas(record, "child", { ...SETTINGS, title: TITLE }), sameAgent);
      },
    }),
    rule({
      name: "worktree",
      promise: "By default a child works in a folder of its own with the committed files, and its model is told where",
      symptom: "A child conversation did not get its own folder with the committed files, or was not told where",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("listing", "committed\nlisting\nuncommitted\n")],
      check(record) {
        const { workspace } = record.body("isolated", Launched).value;
        return all(
          fileHas(record, "listing", "committed\n"),
          equal("the folder in the prompt", textsIn(callOf(record, "isolated", 0), workspace), [workspace]),
        );
      },
    }),
    rule({
      name: "parent-lists-children",
      promise: "A parent lists the children that were launched from it and not deleted, and no refused one",
      symptom: "A conversation's list of children lacked a child, or had a deleted or refused one",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("parent of two", "sub_conversation_ids.0")],
      check(record) {
        const ids = [childIdOf(record, "isolated"), childIdOf(record, "shared")];
        return all(
          replyHas(record, "parent of two", { sub_conversation_ids: ids, execution_status: "finished" }),
          replyHas(record, "parent of one", { sub_conversation_ids: ids.slice(1) }),
        );
      },
    }),
    rule({
      name: "outlives-parent",
      promise: "A child whose parent is deleted finishes its run, and still names that parent",
      symptom: "After its parent was deleted, a child conversation did not finish, or no longer named that parent",
      severity: "medium",
      wrongCases: [edit.field("child", "parent_conversation_id", null), edit.status("child", 404)],
      check: (record) =>
        all(
          chatStatusIs(record, "shared", "finished"),
          replyHas(record, "child", { parent_conversation_id: idOf(record, "parent"), sub_conversation_ids: [] }),
        ),
    }),
    rule({
      name: "refusals",
      promise:
        "A child's launch with an empty task or an unknown isolation gets 422, and one from an unknown parent gets 404",
      symptom: "An invalid launch of a child conversation got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("empty task", 201), edit.status("no parent", 422)],
      check: (record) =>
        all(statusesAre(record, { "empty task": 422, "odd isolation": 422, "no parent": 404 }), () =>
          proof("a launch that is served", record.status("shared").value === 201),
        ),
    }),
    rule({
      name: "folder-without-commit",
      promise: "A child can be launched with the default isolation from a parent that was given a plain folder",
      symptom: "A child conversation could not be launched from a parent that was given a plain folder",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.status("no commit", 201),
      wrongCases: [edit.status("no commit", 500)],
      check: (record) => httpStatusIs(record, "no commit", 201),
    }),
    noServerError("no commit"),
  ],
});
