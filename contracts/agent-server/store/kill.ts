import { all, each, equal, proof, type Scenario, type Stage, unobserved } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { ALWAYS_CONFIRM, Chat, get, model, post } from "../client.ts";
import { cueOf } from "../history.ts";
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

export const acknowledged: Scenario = chatScenario({
  id: "STORE-KILL-001",
  title: "All that was acknowledged survives a kill",
  scope:
    "A creation, a message, a title and tags, a policy, a change of model, a fork and a deletion, each as the last thing that its conversation did.",
  restarts: true,
  async drive(stage) {
    const start = (name: string): Promise<Chat> => Chat.start(stage, { name });
    const [created, noted, titled, guarded, switched, deleted] = await Promise.all([
      start("created"),
      start("noted"),
      start("titled"),
      start("guarded"),
      start("switched"),
      start("deleted"),
    ]);
    await noted.note("note");
    const fork = await noted.fork("fork");
    await stage.json(
      "title",
      post(titled.path, { title: "Ein Titel 東京", tags: { team: "a" } }, "PATCH"),
      200,
      Success,
    );
    await guarded.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    await switched.act("switch", "switch_llm", { llm: await model(stage, "other") });
    await deleted.delete("delete");
    await stage.restart();

    for (const [name, chat] of Object.entries({ created, fork, titled, guarded, deleted }))
      await stage.request(`${name} after`, get(chat.path));
    await findInList(stage, created);
    if ((await stage.request("noted after", get(`${noted.path}/events/count`))).status !== 200) return;
    await Promise.all([noted.history("saved"), fork.history("forked"), switched.tryTurn("turn", inText)]);
  },
  rules: [
    required(
      "conversations-survive",
      "safety",
      "A created or forked conversation is served and listed, with its messages",
      ["restart-loses-empty"],
      (record) => {
        const served = each(["created after", "fork after", "noted after"], (label) => answers(record, label, 200));
        if (served.result !== "pass") return served;
        const { value, at } = record.body("list", Conversations);
        const listed = value.items.some(({ id }) => id === record.body("created:create", Conversation).value.id);
        if (!listed && value.next_page_id) unobserved("the last page of the list");
        return all(
          equal("whether it is listed:", { value: listed, at }, true),
          each(["saved", "forked"], (label) => hasText(record, label, noteOf(record, "note"))),
        );
      },
    ),
    required(
      "settings-survive",
      "safety",
      "A title, tags and a policy survive",
      ["title-not-saved", "restart-forgets-policy"],
      (record) => {
        const [titled, guarded] = [
          record.body("titled after", Conversation),
          record.body("guarded after", Conversation),
        ];
        return all(
          equal("the title and tags", { value: [titled.value.title, titled.value.tags], at: titled.at }, [
            "Ein Titel 東京",
            { team: "a" },
          ]),
          equal("the policy", { value: guarded.value.confirmation_policy?.kind, at: guarded.at }, ALWAYS_CONFIRM.kind),
        );
      },
    ),
    required("model-survives", "safety", "A change of model survives", ["switch-not-saved"], (record) =>
      all(statusIs(record, "turn", "finished"), callsModel(record, "turn", "other")),
    ),
    required("deletion-survives", "safety", "A deleted conversation stays deleted", ["delete-keeps-files"], (record) =>
      all(answers(record, "deleted after", 404), () => {
        const kept = record.body("fork", Conversation).value.id;
        return proof("another conversation that is served after the restart", wasServed(record, "fork after", kept));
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
