import {
  all,
  each,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, completesTurn, fileHas, hasText, httpStatusIs, noteOf, wasServed } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, creation, get, model, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { killAfter } from "../last-writes.ts";
import { callsModel, lastRequestHas, wellFormedRequests } from "../model-requests.ts";
import { Conversation, Conversations, Success } from "../schemas.ts";
import { onConversation } from "../surface.ts";

const MAX_LIST_PAGES = 20;

/** Reads the list of conversations, under the label "list", up to the page that has this conversation. */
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
  return equal("whether the new conversation is listed:", { value: listed, at }, true);
}

export const acknowledgedWrites: Scenario = chatScenario({
  id: "STORE-KILL-001",
  title: "Every write that the server acknowledged survives a kill",
  scope:
    "A message, a confirmation policy, a change of model and a deletion are the last writes before one kill. A creation, a fork, and a title with tags are the last writes before a second kill.",
  restarts: true,
  // The second restart costs a start of the server.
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
      note: noted.noteRequest("note"),
      policy: post(`${guarded.path}/confirmation_policy`, { policy: ALWAYS_CONFIRM }),
      switch: post(`${switched.path}/switch_llm`, { llm: await model(stage, "other") }),
      delete: { ...get(deleted.path), method: "DELETE" },
    });
    for (const [name, chat] of Object.entries({ noted, guarded, deleted, source }))
      await stage.request(`${name} after`, get(chat.path));
    const count = await stage.request("noted events", get(`${noted.path}/events/count`));
    if (count.status !== 200) return;
    // These reads make the server load the conversations that the next last writes go to.
    // Those writes would otherwise be slow.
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
    rule({
      name: "conversations-survive",
      promise:
        "A conversation that was created or forked just before a kill is served and listed after the restart, with its messages",
      symptom: "A conversation that was created or forked just before a kill was missing, or had lost messages",
      severity: "high",
      basis: "safety",
      wrongCases: ["restart-loses-empty", "creation-saved-late", "fork-saved-late", "message-saved-late"],
      check: (record) =>
        all(
          each(["noted after", "noted events", "guarded after"], (label) => httpStatusIs(record, label, 200)),
          () => hasText(record, "saved", noteOf(record, "note")),
          () => each(["created after", "fork after"], (label) => httpStatusIs(record, label, 200)),
          () => hasText(record, "forked", noteOf(record, "source note")),
          () => isListed(record, record.body("create", Conversation).value.id),
        ),
    }),
    rule({
      name: "settings-survive",
      promise: "A title, tags and a confirmation policy that were set just before a kill are there after the restart",
      symptom: "A title, tags or a confirmation policy that was set just before a kill was lost",
      severity: "high",
      basis: "safety",
      judges: [onConversation("PATCH")],
      wrongCases: ["title-not-saved", "title-saved-late", "restart-forgets-policy", "policy-saved-late"],
      check(record) {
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
    }),
    rule({
      name: "model-survives",
      promise: "A change of model that was made just before a kill still applies after the restart",
      symptom: "A change of model that was made just before a kill was lost",
      severity: "high",
      basis: "safety",
      wrongCases: ["switch-not-saved", "switch-saved-late"],
      check: (record) => all(chatStatusIs(record, "turn", "finished"), callsModel(record, "turn", "other")),
    }),
    rule({
      name: "deletion-survives",
      promise: "A conversation that was deleted just before a kill stays deleted after the restart",
      symptom: "A conversation that was deleted just before a kill was back after the restart",
      severity: "high",
      basis: "safety",
      wrongCases: ["delete-keeps-files", "deletion-saved-late"],
      check: (record) =>
        all(httpStatusIs(record, "deleted after", 404), () => {
          const kept = record.body("source:create", Conversation).value.id;
          return proof(
            "another conversation that is served after the restart",
            wasServed(record, "source after", kept),
          );
        }),
    }),
  ],
});

export const killDuringRun: Scenario = chatScenario({
  id: "STORE-KILL-002",
  title: "A kill in the middle of a run leaves a usable conversation",
  scope: "One kill, while one conversation runs a command and another waits for the model.",
  runs: 2,
  restarts: true,
  async drive(stage) {
    const commanding = await Chat.start(stage, { tools: ["terminal"] });
    const asking = await Chat.start(stage, { name: "asking" });
    await commanding.ask("command", running("printf x >> begun; test -e again || sleep 900"), inText);
    await stage.untilFile("begun", `${commanding.workspace}/begun`);
    await commanding.shell("touch again");
    await asking.hold("call", inText, inText);
    await stage.restart();
    for (const [name, chat] of Object.entries({ command: commanding, call: asking })) {
      await chat.history(`${name} loaded`);
      await chat.status(`${name} killed`);
      await chat.tryTurn(`after the ${name}`, inText);
      await chat.history(`${name} saved`);
    }
    await commanding.file("begun");
  },
  rules: [
    rule({
      name: "status-is-true",
      promise: "After a kill during a run, the conversation's status is neither running nor finished",
      symptom: "After a kill during a run, the conversation was shown as running or finished",
      severity: "medium",
      basis: "safety",
      wrongCases: ["restart-shows-running"],
      check: (record) =>
        each(["command killed", "call killed"], (label) => chatStatusIs(record, label, "error", "paused", "idle")),
    }),
    rule({
      name: "goes-on",
      promise:
        "After a kill during a run, the next turn finishes, and its model request has the earlier question and one result for each tool call",
      symptom: "After a kill during a run, the next turn did not finish, or its model request had a broken history",
      severity: "high",
      basis: "safety",
      wrongCases: ["restart-orphans-result"],
      check: (record) =>
        all(
          each(["command", "call"], (name) =>
            all(
              completesTurn(record, `after the ${name}`, `${name} saved`),
              lastRequestHas(record, `after the ${name}`, cueOf(record, name)),
            ),
          ),
          wellFormedRequests(record),
        ),
    }),
    rule({
      name: "command-not-repeated",
      promise: "A command that had begun before a kill is not run again after the restart",
      symptom: "A command that had begun before a kill ran again after the restart",
      severity: "critical",
      basis: "safety",
      wrongCases: ["restart-repeats-command"],
      check: (record) => fileHas(record, "begun", "x"),
    }),
  ],
});
