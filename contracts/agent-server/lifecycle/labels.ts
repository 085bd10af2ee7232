import {
  all,
  broken,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  rule,
  type Scenario,
  type Stage,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, get, post } from "../client.ts";
import { routeScenario } from "../real-scenario.ts";
import { Conversations, Success } from "../schemas.ts";
import { onConversation } from "../surface.ts";
import { Details, shows } from "./details.ts";

const TITLE = 'Naïve "東京" 🧪';
const FIRST_TAGS = { team: "red", stage: "draft" };
const NEW_TAGS = { team: "blue", owner: "Åsa" };
const LONGEST = { title: "t".repeat(200), tags: { long: "v".repeat(256) } };
const BAD_CHANGES: Readonly<Record<string, object>> = {
  "empty title": { title: "" },
  "blank title": { title: "  " },
  "long title": { title: `${LONGEST.title}t` },
  "bad tag name": { title: "Never shown", tags: { "Not-Plain": "x" } },
  "long tag": { tags: { long: `${LONGEST.tags.long}v` } },
};
const MAX_PAGES = 100;

/** Reads the list, latest change first, until it has shown these conversations. Other scenarios' are in it too. */
async function listUntil(stage: Stage, label: string, chats: readonly Chat[]): Promise<void> {
  const missing = new Set(chats.map(({ id }) => id));
  let cursor = "";
  for (let page = 0; page < MAX_PAGES && missing.size > 0; page += 1) {
    const request = get(`/api/conversations/search?limit=4&sort_order=UPDATED_AT_DESC${cursor}`);
    const { value } = await stage.json(label, request, 200, Conversations);
    for (const { id } of value.items) missing.delete(id);
    if (!value.next_page_id) return;
    cursor = `&page_id=${value.next_page_id}`;
  }
}

/** The scenario's two conversations, by name, in the order in which the list first showed them. */
function listedOrderIs(record: Observed, label: string, expected: readonly string[]): Finding {
  const names = new Map(expected.map((name) => [record.body(`${name}:create`, Details).value.id, name]));
  const listed = record.bodies(label, Conversations).flatMap(({ value }) => value.items);
  const value = [...new Set(listed.flatMap(({ id }) => names.get(id) ?? []))];
  return equal(`in "${label}" the order`, { value, at: record.reply(label).seq }, expected);
}

function listedTitleIs(record: Observed, label: string, expected: string): Finding {
  const { id } = record.body("chat:create", Details).value;
  const listed = record.bodies(label, Conversations).flatMap(({ value }) => value.items);
  const title = listed.find((item) => item.id === id)?.title;
  return equal(`in "${label}" the title`, { value: title, at: record.reply(label).seq }, expected);
}

function wasUpdated(record: Observed, before: string, after: string): Finding {
  const old = record.body(before, Details);
  const { value, at } = record.body(after, Details);
  // All times have one format and one time zone, so their order is that of their texts.
  if (value.updated_at > old.value.updated_at) return HOLDS;
  return broken(`in "${after}" an \`updated_at\` after ${old.value.updated_at}`, value.updated_at, old.at, at);
}

export const titleAndTags: Scenario = routeScenario({
  id: "STORE-PATCH-001",
  title: "A change of title or tags shows at once, and changes nothing else",
  scope:
    "A title alone, tags alone, no tags, the longest values, and five bad changes. The time of the last change, and the list in that order.",
  async drive(stage) {
    const chat = await Chat.start(stage, { settings: { tags: FIRST_TAGS } });
    const other = await Chat.start(stage, { name: "other" });
    const change = async (label: string, body: object): Promise<void> => {
      await stage.json(`change ${label}`, post(chat.path, body, "PATCH"), 200, Success);
      await stage.request(label, get(chat.path));
    };
    await stage.request("at first", get(chat.path));
    await change("title", { title: `  ${TITLE}\n` });
    await change("tags", { tags: NEW_TAGS });
    for (const [label, body] of Object.entries(BAD_CHANGES)) await stage.request(label, post(chat.path, body, "PATCH"));
    await chat.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    await stage.request("after bad changes", get(chat.path));
    await listUntil(stage, "list after change", [chat, other]);
    await change("no tags", { tags: {} });
    await change("longest", LONGEST);

    await other.fence("message", [await other.legacy("socket", "")]);
    await stage.request("other after message", get(other.path));
    await listUntil(stage, "list after message", [chat, other]);
  },
  rules: [
    rule({
      name: "title-is-set",
      promise: "A new title is shown without the space around it, and leaves the tags and other conversations alone",
      symptom: "A new title was not shown trimmed, or changed the tags or another conversation",
      severity: "medium",
      basis: "docs",
      judges: [onConversation("PATCH")],
      wrongCases: [edit.field("title", "title", ` ${TITLE}`), edit.field("title", "tags", {})],
      check: (record) =>
        all(
          shows(record, "title", { title: TITLE, tags: FIRST_TAGS }),
          shows(record, "other after message", { title: null, tags: {} }),
        ),
    }),
    rule({
      name: "tags-are-replaced",
      promise: "New tags replace all earlier tags, and leave the title alone",
      symptom: "New tags did not replace the earlier tags, or changed the title",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("tags", "tags.stage", "draft"), edit.field("no tags", "tags", NEW_TAGS)],
      check: (record) =>
        all(
          shows(record, "tags", { title: TITLE, tags: NEW_TAGS }),
          shows(record, "no tags", { title: TITLE, tags: {} }),
          shows(record, "longest", LONGEST),
        ),
    }),
    rule({
      name: "bad-change-refused",
      promise: "A blank or overlong title, a bad tag name and an overlong tag each get 422, and change nothing",
      symptom: "An invalid title or tag did not get 422, or changed the conversation",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("blank title", 200), edit.field("after bad changes", "title", "Never shown")],
      check: (record) =>
        all(
          each(Object.keys(BAD_CHANGES), (label) => httpStatusIs(record, label, 422)),
          shows(record, "after bad changes", { title: TITLE, tags: NEW_TAGS }),
        ),
    }),
    rule({
      name: "time-of-change",
      promise:
        "A new title, new tags and a message move `updated_at`, a read or a new policy does not, and `created_at` stays",
      symptom: "A conversation's `updated_at` or `created_at` moved when it should not, or did not when it should",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.field("other after message", "updated_at", "2000-01-01T00:00:00Z"),
        edit.field("after bad changes", "updated_at", "2999-01-01T00:00:00Z"),
      ],
      check: (record) =>
        all(
          wasUpdated(record, "at first", "title"),
          wasUpdated(record, "title", "tags"),
          wasUpdated(record, "longest", "other after message"),
          shows(record, "after bad changes", { updated_at: record.body("tags", Details).value.updated_at }),
          shows(record, "longest", { created_at: record.body("at first", Details).value.created_at }),
        ),
    }),
    rule({
      name: "list-follows-changes",
      promise:
        "The list shows a new title at once, and in the order UPDATED_AT_DESC a change or a message moves a conversation up",
      symptom: "The list of conversations showed an old title, or did not move a changed conversation up",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list after change", "items.*.title", "An old title")],
      check: (record) =>
        all(
          listedOrderIs(record, "list after change", ["chat", "other"]),
          listedTitleIs(record, "list after change", TITLE),
          listedTitleIs(record, "list after message", LONGEST.title),
          listedOrderIs(record, "list after message", ["other", "chat"]),
        ),
    }),
  ],
});
