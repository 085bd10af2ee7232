/** What a webhook is told about a conversation as a whole. */
import {
  all,
  broken,
  difference,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Rule,
  rule,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { Chat, get, post } from "../client.ts";
import { Success } from "../schemas.ts";
import { allowNotices, Notice, notices, type Receivers, WEBHOOKS } from "./receivers.ts";

const TITLE = "Notes from 東京";

export async function setTitle(stage: Stage, label: string, chat: Chat, title: string): Promise<void> {
  await stage.json(label, post(chat.path, { title }, "PATCH"), 200, Success);
}

/** Gives the conversation a child and a title. Gives the child, which is paused. */
export async function changeConversations(stage: Stage, receivers: Receivers, chat: Chat): Promise<Chat> {
  const settings = { parent_conversation_id: chat.id, workspace: { working_dir: chat.workspace } };
  const child = await Chat.start(stage, { name: "child", settings });
  await allowNotices(receivers, child, 1);
  await child.act("pause", "pause");
  await allowNotices(receivers, child, 2);
  await child.act("interrupt", "interrupt");
  await allowNotices(receivers, child, 3);
  await setTitle(stage, "title", chat, TITLE);
  await allowNotices(receivers, chat, 2);
  await stage.json("titled", get(chat.path), 200, Notice);
  return child;
}

/** The status and the title in each of the first `count` notices of a conversation, at each webhook. */
function noticesAre(record: Observed, conversation: string, expected: readonly unknown[]): Finding {
  const at = endOf(record);
  return each(WEBHOOKS, (name) => {
    const first = notices(record, name, conversation).slice(0, expected.length);
    const value = first.map(({ value: notice }) => [notice.execution_status, notice.title ?? null]);
    return equal(`at "${name}" the status and title in each notice`, { value, at }, expected);
  });
}

export const noticeRules: readonly Rule[] = [
  rule({
    name: "notices",
    promise: "Every webhook gets a notice when a conversation is created, is given a title, and is deleted",
    symptom: "A webhook got no notice when a conversation was created, given a title or deleted",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.drop("batched", '"deleting"'), edit.field("single", "title", null, TITLE)],
    check: (record) =>
      noticesAre(record, "chat", [
        ["idle", null],
        ["idle", TITLE],
        ["deleting", TITLE],
      ]),
  }),
  rule({
    name: "notices-of-stops",
    promise: "Every webhook gets a notice when a conversation is paused, and when it is interrupted",
    symptom: "A webhook got no notice when a conversation was paused or interrupted",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.field("timed", "execution_status", "idle", '"created_at"')],
    check: (record) =>
      noticesAre(record, "child", [
        ["idle", null],
        ["paused", null],
        ["paused", null],
      ]),
  }),
  rule({
    name: "notice-is-whole",
    promise:
      "A notice to a webhook describes a conversation as a read of it does, apart from its children and its runtime",
    symptom: "A notice to a webhook described a conversation differently from a read of that conversation",
    severity: "medium",
    wrongCases: [edit.remove("timed", "tags", TITLE)],
    check(record) {
      const read = record.body("titled", Notice);
      const notice =
        notices(record, "timed", "chat").find(({ value }) => value.title === TITLE) ?? unobserved("the title's notice");
      // The server documents that only its catalogue fills these in.
      const unjudged = { sub_conversation_ids: [], runtime_info: null };
      const differs = difference({ ...read.value, ...unjudged }, { ...notice.value, ...unjudged });
      return differs ? broken(`${differs.path} ${differs.expected}`, differs.found, read.at, notice.at) : HOLDS;
    },
  }),
  rule({
    name: "notice-of-fork",
    promise: "A webhook gets a notice when a fork creates a conversation",
    symptom: "A webhook got no notice of a conversation that a fork created",
    severity: "medium",
    status: "proposed",
    // Makes the notice of the fork's deletion into one of its creation.
    goodCase: edit.field("timed", "execution_status", "idle", { contains: '"deleting"', index: 0 }),
    check(record) {
      const end = endOf(record);
      const isAnnounced = notices(record, "timed", "fork").some(({ value }) => value.execution_status !== "deleting");
      return all(
        proof("a notice of another conversation", notices(record, "timed", "child").length > 0),
        isAnnounced ? HOLDS : broken("a notice of the new fork", "none", record.reply("fork:create").seq, end),
      );
    },
  }),
];
