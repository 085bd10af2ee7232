import {
  all,
  each,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Schema,
  unobserved,
} from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { httpStatusIs, isRefusedWith4xx, noteOf, showsText, wasServed } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, get, NO_SUCH_ID, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { history } from "../history.ts";
import { Conversation, Conversations, Count, Page } from "../schemas.ts";

const SIZES = ["limit=101", "limit=0", "limit=-1", "limit=many", "sort_order=sideways"];

/** CHAT is the conversation's path. */
const BAD_QUERIES = [
  ...SIZES.flatMap((query) => [`CHAT/events/search?${query}`, `/api/conversations/search?${query}`]),
  "CHAT/events/search?timestamp__gte=yesterday",
  "CHAT/events/count?timestamp__lt=never",
  "/api/conversations/count?status=asleep",
  "/api/conversations/not-an-id",
  ...["", "/events/search", "/events/count"].map((rest) => `/api/conversations/${NO_SUCH_ID}${rest}`),
];
const BAD_BODIES: Record<string, object> = {
  "CHAT/events": { role: "user", content: "not a list" },
  "CHAT/confirmation_policy": { policy: {} },
  "CHAT/secrets": { secrets: [] },
  "CHAT/events/respond_to_confirmation": { accept: "perhaps" },
  ...Object.fromEntries(["run", "pause", "fork"].map((action) => [`/api/conversations/${NO_SUCH_ID}/${action}`, {}])),
};
/** A route that a server lacks gives 4xx too. So each route also gets a good request, which the route must serve. */
const GOOD_QUERIES: Record<string, Schema<unknown>> = {
  CHAT: Conversation,
  "CHAT/events/count": Count,
  "/api/conversations/search?limit=1": Conversations,
  "/api/conversations/count?status=idle": Count,
};
const GOOD_BODIES: Record<string, object> = {
  confirmation_policy: { policy: ALWAYS_CONFIRM },
  secrets: { secrets: { NAME: "some value" } },
  "events/respond_to_confirmation": { accept: false },
  fork: {},
  pause: {},
};
const UNKNOWN_EVENT = `CHAT/events/${NO_SUCH_ID}`;
const UNKNOWN_PAGE = `CHAT/events/search?page_id=${NO_SUCH_ID}`;

function servesGoodQueries(record: Observed): Finding {
  for (const [path, schema] of Object.entries(GOOD_QUERIES)) record.bodies(`good ${path}`, schema);
  return showsText(record, "pages", noteOf(record, "note"));
}

function takesGoodBodies(record: Observed): Finding {
  return each(["run", ...Object.keys(GOOD_BODIES)], (route) =>
    proof(`a good request to ${route} that was accepted`, record.reply(`good ${route}`).status < 300),
  );
}

export const badParameters: Scenario = chatScenario({
  id: "PAGE-PARAMS-001",
  title: "A request with a bad parameter is refused as the client's error",
  scope:
    "Bad page sizes, sort orders, times, ids and bodies, on the routes of events and conversations. Each route also gets a good request.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    const cue = await chat.script("turn", inText);
    await chat.note("note", cue);
    for (const path of [...BAD_QUERIES, UNKNOWN_EVENT, UNKNOWN_PAGE])
      await stage.request(path, get(path.replace("CHAT", chat.path)));
    for (const [path, body] of Object.entries(BAD_BODIES))
      await stage.request(path, post(path.replace("CHAT", chat.path), body));

    for (const path of Object.keys(GOOD_QUERIES))
      await stage.request(`good ${path}`, get(path.replace("CHAT", chat.path)));
    const [known] = await chat.history("pages", "limit=1");
    if (known) await stage.request("known event", get(`${chat.path}/events/${known.id}`));
    const { status } = await stage.request("good run", post(`${chat.path}/run`));
    if (status === 200) await chat.settle("turn", cue, { patient: true });
    for (const [route, body] of Object.entries(GOOD_BODIES))
      await stage.request(`good ${route}`, post(`${chat.path}/${route}`, body));
  },
  rules: [
    noServerError(UNKNOWN_EVENT),
    rule({
      name: "bad-query-refused",
      promise: "A query with a bad page size, sort order, time or conversation id gets 4xx",
      symptom: "A query with a bad page size, sort order, time or conversation id did not get 4xx",
      severity: "low",
      basis: "docs",
      wrongCases: ["bad-limit-crashes"],
      check: (record) =>
        all(
          each(BAD_QUERIES, (path) => isRefusedWith4xx(record, path)),
          () => servesGoodQueries(record),
        ),
    }),
    rule({
      name: "bad-body-refused",
      promise: "A request with a malformed body, or an action on an unknown conversation, gets 4xx",
      symptom: "A request with a malformed body, or for an unknown conversation, did not get 4xx",
      severity: "low",
      basis: "docs",
      wrongCases: ["bad-body-crashes"],
      check: (record) =>
        all(
          each(Object.keys(BAD_BODIES), (path) => isRefusedWith4xx(record, path)),
          () => takesGoodBodies(record),
        ),
    }),
    rule({
      name: "unknown-event-is-404",
      promise: "A request for an unknown event gets 404",
      symptom: "A request for an unknown event did not get 404",
      severity: "low",
      status: "proposed",
      basis: "docs",
      wrongCases: ["unknown-event-crashes"],
      check: (record) =>
        all(httpStatusIs(record, UNKNOWN_EVENT, 404), () => {
          const known = history(record, "pages").events[0] ?? unobserved("a saved event");
          return proof("a known event that is served by its id", wasServed(record, "known event", known.event.id));
        }),
    }),
    rule({
      name: "unknown-page-refused",
      promise: "A search with an unknown `page_id` gets 4xx, and does not start again from the first page",
      symptom: "A search with an unknown `page_id` was not refused, so a client that pages can get events twice",
      severity: "medium",
      status: "proposed",
      basis: "safety",
      wrongCases: ["unknown-page-restarts"],
      check: (record) =>
        all(isRefusedWith4xx(record, UNKNOWN_PAGE), () =>
          proof("a page that is served by its `page_id`", record.bodies("pages", Page).length > 1),
        ),
    }),
  ],
});

const MAX_LIST_PAGES = 4;
/** Each query, and the names of the conversations that it must list. */
const LISTS = {
  "sort_order=CREATED_AT": [0, 1, 2],
  "sort_order=CREATED_AT_DESC": [2, 1, 0],
  "status=finished": [1],
  "status=idle&sort_order=CREATED_AT": [0, 2],
};

export const conversationList: Scenario = chatScenario({
  id: "PAGE-LIST-001",
  title: "The list of conversations agrees with what was created",
  scope:
    "Three conversations and a deleted fourth, on a server that has no others: both sort orders, the status filter, pages of two, and counts.",
  profile: "one-run",
  alone: true,
  async drive(stage) {
    const chats: Chat[] = [];
    for (const name of ["0", "gone", "1", "2"]) chats.push(await Chat.start(stage, { name }));
    await chats[1]?.delete("delete");
    await chats[2]?.turn("turn", inText);
    for (const query of Object.keys(LISTS)) {
      let cursor = "";
      for (let page = 0; page < MAX_LIST_PAGES; page += 1) {
        const { value } = await stage.json(
          query,
          get(`/api/conversations/search?limit=2&${query}${cursor}`),
          200,
          Conversations,
        );
        if (!value.next_page_id) break;
        cursor = `&page_id=${encodeURIComponent(value.next_page_id)}`;
      }
      await stage.request(`count ${query}`, get(`/api/conversations/count?${query}`));
    }
  },
  rules: [
    rule({
      name: "list-agrees",
      promise:
        "For each sort order and status filter, the list and the count of conversations have exactly the matching conversations",
      symptom: "The list or the count of conversations was wrong for a sort order or a status filter",
      severity: "medium",
      basis: "docs",
      wrongCases: ["list-ignores-status", "list-keeps-deleted"],
      check(record) {
        const created = ["0", "1", "2"].map((name) => record.body(`${name}:create`, Conversation).value.id);
        return each(Object.entries(LISTS), ([query, wanted]) => {
          const pages = record.bodies(query, Conversations);
          const value = pages.flatMap((page) => page.value.items.map(({ id }) => created.indexOf(id)));
          return all(
            equal(`for ${query} the conversations`, { value, at: pages[0]?.at ?? 0 }, wanted),
            equal(`for ${query} the count`, record.body(`count ${query}`, Count), wanted.length),
          );
        });
      },
    }),
  ],
});
