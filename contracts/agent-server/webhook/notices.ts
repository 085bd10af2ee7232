/** What a webhook is told about a conversation as a whole. */
import {
  broken,
  difference,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  type Rule,
  rule,
  type Seen,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { Chat, get, post } from "../client.ts";
import { Success } from "../schemas.ts";
import { allowNotices, idOf, Notice, notices, type Receivers, WEBHOOKS } from "./receivers.ts";

const TITLE = "Notes from 東京";

export async function setTitle(stage: Stage, label: string, chat: Chat, title: string): Promise<void> {
  await stage.json(label, post(chat.path, { title }, "PATCH"), 200, Success);
}

/** Gives the conversation a fork, a child and a title. Gives the child, which is paused. */
export async function changeConversations(stage: Stage, receivers: Receivers, chat: Chat): Promise<Chat> {
  await chat.fork("fork:create");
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

function titleNotice(record: Observed): Seen<Notice> {
  return (
    notices(record, "timed", "chat").find(({ value }) => value.title === TITLE) ?? unobserved("the title's notice")
  );
}

export const noticeRules: readonly Rule[] = [
  rule({
    name: "notices",
    promise: "Every webhook gets a notice when a conversation is created, is given a title, and is deleted",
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
    promise: "A notice to a webhook describes a conversation as a read of it does, apart from its children",
    wrongCases: [edit.remove("timed", "tags", TITLE)],
    check(record) {
      const read = record.body("titled", Notice);
      const notice = titleNotice(record);
      const noChildren = { sub_conversation_ids: [] };
      const differs = difference({ ...read.value, ...noChildren }, { ...notice.value, ...noChildren });
      return differs ? broken(`${differs.path} ${differs.expected}`, differs.found, read.at, notice.at) : HOLDS;
    },
  }),
  rule({
    name: "notice-has-children",
    promise: "A notice to a webhook lists the children of the conversation",
    status: "proposed",
    goodCase: edit.field("timed", "sub_conversation_ids", ["a child"], TITLE),
    check(record) {
      idOf(record, "child");
      const { value, at } = titleNotice(record);
      return equal("as the number of children", { value: value.sub_conversation_ids?.length, at }, 1);
    },
  }),
  rule({
    name: "notice-of-fork",
    promise: "A webhook gets a notice of a conversation that a fork has created",
    status: "proposed",
    goodCase: edit.field("timed", "forked_from_conversation_id", "the original", {
      contains: '"created_at"',
      index: 1,
    }),
    check(record) {
      const at = endOf(record);
      const created = record.reply("fork:create");
      const isAnnounced = record
        .visits("timed")
        .some(({ value }) => /"forked_from_conversation_id":\s*"/.test(value.body?.text ?? ""));
      titleNotice(record);
      return isAnnounced ? HOLDS : broken("a notice of the fork", "none", created.seq, at);
    },
  }),
];
