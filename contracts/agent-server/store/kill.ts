import {
  all,
  each,
  equal,
  type Finding,
  type Observed,
  proof,
  type Scenario,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { ALWAYS_CONFIRM, Chat, creation, get, model, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { killAfter } from "../last-writes.ts";
import {
  answers,
  callsModel,
  carries,
  chatScenario,
  completesTurn,
  fileHas,
  hasText,
  noteOf,
  required,
  statusIs,
  wasServed,
  wellFormedRequests,
} from "../rules.ts";
import { Conversation, Conversations, Success } from "../schemas.ts";

const MAX_LIST_PAGES = 20;

/** Reads the list of conversations, under the label "list", up to the page that has this one. */
async function findInList(stage: Stage, chat: Chat): Promise<void> {
  let cursor = "";
  for (let page = 0; page < MAX_LIST_PAGES; page += 1) {
    const path = `/api/conversations/search?limit=100&sort_order=CREATED_AT_DESC${cursor}`;
    const { value } = await stage.json("list", get(path), 200, Conversations);
    if (!value.next_page_id || value.items.some(({ id }) => id === chat.id)) return;
    cursor = `&page_id=${encodeURIComponent(value.next_page_id)}`;
  }
}

function isListed(record: Observed, conversation: string): Finding {
  const { value, at } = record.body("list", Conversations);
  const listed = value.items.some(({ id }) => id === conversation);
  if (!listed && value.next_page_id) unobserved("the last page of the list");
  return equal("whether it is listed:", { value: listed, at }, true);
}

export const acknowledged: Scenario = chatScenario({
  id: "STORE-KILL-001",
  title: "All that was acknowledged survives a kill",
  scope:
    "A message, a policy, a change of model and a deletion, and the kill at once. Then a creation, a fork, and a title with tags, and another kill at once.",
  restarts: true,
  // Its second restart.
  cost: 1.1,
  async drive(stage) {
    const start = (name: string): Promise<Chat> => Chat.start(stage, { name });
    const [source, noted, titled, guarded, switched, deleted] = await Promise.all([
      start("source"),
      start("noted"),
      start("titled"),
      start("guarded"),
      start("switched"),
      start("deleted"),
    ]);
    await source.note("source note");
    await killAfter(stage, {
      note: noted.noting("note"),
      policy: post(`${guarded.path}/confirmation_policy`, { policy: ALWAYS_CONFIRM }),
      switch: post(`${switched.path}/switch_llm`, { llm: await model(stage, "other") }),
      delete: { ...get(deleted.path), method: "DELETE" },
    });
    for (const [name, chat] of Object.entries({ noted, guarded, deleted, source }))
      await stage.request(`${name} after`, get(chat.path));
    if ((await stage.request("noted events", get(`${noted.path}/events/count`))).status !== 200) return;
    // Reading them makes the server load the two that the next last writes go to, which would otherwise be slow.
    await Promise.all([noted.history("saved"), source.history("source"), titled.history("titled")]);
    await switched.tryTurn("turn", inText);

    const writes = {
      create: await creation(stage, { name: "created" }),
      fork: post(`${source.path}/fork`),
      title: post(titled.path, { title: "Ein Titel 東京", tags: { team: "a" } }, "PATCH"),
    };
    const replies = await stage.restartAfter(writes);
    await stage.bodyOf(writes.title, replies.title, 200, Success);
    const made = async (label: "create" | "fork"): Promise<Chat> => {
      const { value } = await stage.bodyOf(writes[label], replies[label], 201, Conversation);
      return new Chat(stage, value.id, source.workspace);
    };
    const created = await made("create");
    const fork = await made("fork");
    await stage.request("titled after", get(titled.path));
    await stage.request("created after", get(created.path));
    await findInList(stage, created);
    if (await fork.isServed("fork after")) await fork.history("forked");
  },
  rules: [
    required(
      "conversations-survive",
      "safety",
      "A created or forked conversation is served and listed, with its messages",
      ["restart-loses-empty", "creation-saved-late", "fork-saved-late", "message-saved-late"],
      (record) =>
        all(
          each(["noted after", "noted events", "guarded after"], (label) => answers(record, label, 200)),
          () => hasText(record, "saved", noteOf(record, "note")),
          () => each(["created after", "fork after"], (label) => answers(record, label, 200)),
          () => hasText(record, "forked", noteOf(record, "source note")),
          () => isListed(record, record.body("create", Conversation).value.id),
        ),
    ),
    required(
      "settings-survive",
      "safety",
      "A title, tags and a policy survive",
      ["title-not-saved", "title-saved-late", "restart-forgets-policy", "policy-saved-late"],
      (record) => {
        const guarded = record.body("guarded after", Conversation);
        const policy = { value: guarded.value.confirmation_policy?.kind, at: guarded.at };
        return all(equal("the policy", policy, ALWAYS_CONFIRM.kind), () => {
          const { value, at } = record.body("titled after", Conversation);
          return equal("the title and tags", { value: [value.title, value.tags], at }, [
            "Ein Titel 東京",
            { team: "a" },
          ]);
        });
      },
    ),
    required(
      "model-survives",
      "safety",
      "A change of model survives",
      ["switch-not-saved", "switch-saved-late"],
      (record) => all(statusIs(record, "turn", "finished"), callsModel(record, "turn", "other")),
    ),
    required(
      "deletion-survives",
      "safety",
      "A deleted conversation stays deleted",
      ["delete-keeps-files", "deletion-saved-late"],
      (record) =>
        all(answers(record, "deleted after", 404), () => {
          const kept = record.body("source:create", Conversation).value.id;
          return proof(
            "another conversation that is served after the restart",
            wasServed(record, "source after", kept),
          );
        }),
    ),
  ],
});

export const midRun: Scenario = chatScenario({
  id: "STORE-KILL-002",
  title: "A kill in the middle of a run leaves a usable conversation",
  scope: "One kill, while one conversation runs a command and another waits for the model.",
  runs: 2,
  restarts: true,
  async drive(stage) {
    const [commanding, asking] = [
      await Chat.start(stage, { tools: ["terminal"] }),
      await Chat.start(stage, { name: "asking" }),
    ];
    await commanding.ask("command", running("printf x >> begun; test -e again || sleep 900"), inText);
    await stage.untilFile("begun", `${commanding.workspace}/begun`);
    await commanding.shell("touch again");
    await asking.hold("call", inText, inText);
    await stage.restart();
    for (const [name, chat] of [
      ["command", commanding],
      ["call", asking],
    ] as const) {
      await chat.history(`${name} loaded`);
      await chat.status(`${name} killed`);
      await chat.tryTurn(`after the ${name}`, inText);
      await chat.history(`${name} saved`);
    }
    await commanding.file("begun");
  },
  rules: [
    required(
      "status-is-true",
      "safety",
      "The run that was killed is shown neither as running nor as finished",
      ["restart-shows-running"],
      (record) =>
        each(["command killed", "call killed"], (label) => statusIs(record, label, "error", "paused", "idle")),
    ),
    required(
      "goes-on",
      "safety",
      "The next turn finishes; its request has the earlier question, and the cut command with one result",
      ["restart-orphans-result"],
      (record) =>
        all(
          each(["command", "call"], (name) =>
            all(
              completesTurn(record, `after the ${name}`, `${name} saved`),
              carries(record, `after the ${name}`, cueOf(record, name)),
            ),
          ),
          wellFormedRequests(record),
        ),
    ),
    required(
      "command-not-repeated",
      "safety",
      "A command that had begun is not run again",
      ["restart-repeats-command"],
      (record) => fileHas(record, "begun", "x"),
    ),
  ],
});
