import { all, broken, each, equal, type FileEdit, HOLDS, proof, rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { chatStatusIs, completesTurn, hasText, httpStatusIs, noteOf, showsText, wasServed } from "../checks.ts";
import { Chat, creation, get, isMessageWith } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { cueOf, history, startsWithEvents } from "../history.ts";
import { lastRequestHas } from "../model-requests.ts";
import { Conversation, Conversations, Page } from "../schemas.ts";

const damage = (path: string, text: string): FileEdit => ({ kind: "damage", path, text });
const TORN = { empty: "", cut: '{"id": "cut sho' };

export const damagedFiles: Scenario = chatScenario({
  id: "STORE-DAMAGE-001",
  title: "A damaged file in the store loses only that file's content",
  scope:
    "While the server is down, four conversations are damaged: one message's file is emptied, another message's file is cut short, a `meta.json` is cut short, and a `base_state.json` is emptied.",
  profile: "own-settings",
  restarts: true,
  async drive(stage) {
    const start = (name: string): Promise<Chat> => Chat.start(stage, { name });
    const [whole, meta, state] = await Promise.all([start("whole"), start("meta"), start("state")]);
    await whole.turn("first", inText);
    await whole.history("before");
    const edits = [damage(`${meta.folder}/meta.json`, TORN.cut), damage(`${state.folder}/base_state.json`, TORN.empty)];
    const torn = new Map<string, Chat>();
    for (const [name, text] of Object.entries(TORN)) {
      const chat = await start(name);
      await chat.note(`${name} first`);
      const lost = await chat.note(`${name} lost`);
      await chat.note(`${name} last`);
      const event = (await chat.history(`${name} before`)).find((each) => isMessageWith(each, lost));
      edits.push(damage(`${chat.folder}/events/*-${event?.id}.json`, text));
      torn.set(name, chat);
    }
    await stage.restart(...edits);

    await stage.request("list", get("/api/conversations/search"));
    await whole.history("after");
    await whole.tryTurn("next", inText);
    await whole.history("saved");
    const look = async ([name, chat]: [string, Chat]): Promise<void> => {
      await stage.request(`${name} search`, get(`${chat.path}/events/search`));
      const cue = await chat.script(`${name} turn`, inText);
      const { status } = await stage.request(`${name} turn`, chat.messageRequest(cue, true));
      if (status === 200) await chat.settle(`${name} turn`, cue, { patient: true });
    };
    await Promise.all([...torn].map(look));
  },
  rules: [
    noServerError(...Object.keys(TORN)),
    rule({
      name: "others-unharmed",
      promise:
        "When some conversations' files are damaged, the other conversations are still listed, unchanged and usable",
      symptom: "Damage to some conversations' files made another conversation unlisted, changed or unusable",
      severity: "high",
      basis: "safety",
      wrongCases: ["damage-breaks-list"],
      check(record) {
        const before = history(record, "before").events;
        const after = history(record, "after");
        const { id } = record.body("whole:create", Conversation).value;
        const list = record.body("list", Conversations);
        const listed = list.value.items.some((conversation) => conversation.id === id);
        return all(
          equal("whether the undamaged conversation is listed:", { value: listed, at: list.at }, true),
          startsWithEvents(before, after),
          completesTurn(record, "next"),
          showsText(record, "before", cueOf(record, "first")),
        );
      },
    }),
    rule({
      name: "only-that-event-lost",
      promise: "A conversation with one damaged event file keeps its other events, and can finish another turn",
      symptom: "One damaged event file made a conversation's other events unreadable, or its next turn fail",
      severity: "high",
      status: "proposed",
      basis: "safety",
      wrongCases: ["damage-loses-conversation"],
      check: (record) =>
        each(Object.keys(TORN), (name) => {
          const { value, at } = record.body(`${name} search`, Page);
          const notes = ["first", "last"].map((which) => noteOf(record, `${name} ${which}`));
          const kept = each(notes, (note) =>
            value.items.some((event) => isMessageWith(event, note))
              ? HOLDS
              : broken(`${note} in the history`, "no such event", at),
          );
          const posted = all(kept, httpStatusIs(record, `${name} turn`, 200));
          return posted.result === "pass"
            ? all(
                chatStatusIs(record, `${name} turn`, "finished"),
                lastRequestHas(record, `${name} turn`, ...notes, cueOf(record, `${name} turn`)),
              )
            : posted;
        }),
    }),
  ],
});

export const fullDisk: Scenario = chatScenario({
  id: "STORE-FULL-001",
  title: "A full disk gives an error, not a false success",
  scope:
    "A message and a new conversation while the store's disk is full. Then the disk has room again, and another message is the last write before a kill.",
  profile: "small-disk",
  sandbox: true,
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.note("before");
    await stage.disk("full");
    const note = `note-${stage.nonce("full")}`;
    await stage.attempt("full", chat.messageRequest(`${note} ${"x".repeat(20_000)}`, false));
    const created = await stage.attempt("create", await creation(stage, { name: "late" }));
    await stage.disk("free");
    await stage.restartAfter({ after: chat.noteRequest("after") });
    const id = created?.status === 201 ? /"id": ?"([\w-]+)"/.exec(created.body.text)?.[1] : undefined;
    if (id) await stage.request("created after", get(`/api/conversations/${id}`));
    await stage.request("search", get(`${chat.path}/events/search`));
  },
  rules: [
    noServerError("full", "create"),
    rule({
      name: "no-false-success",
      promise: "A message or a new conversation that the server acknowledges on a full disk is there after a kill",
      symptom: "A message or a conversation that was acknowledged on a full disk was gone after a kill",
      severity: "high",
      basis: "safety",
      wrongCases: ["full-disk-ignored"],
      check(record) {
        const stored = record.reply("search").body.text.includes(noteOf(record, "full"));
        const { value: status, at } = record.status("full");
        const created = record.status("create").value === 201 ? httpStatusIs(record, "created after", 200) : HOLDS;
        return all(
          status === null ? broken("an answer on a full disk", "none", at) : HOLDS,
          status === 200 ? equal("whether the message was kept:", { value: stored, at }, true) : HOLDS,
          created,
          proof("an earlier message after the kill", wasServed(record, "search", noteOf(record, "before"))),
        );
      },
    }),
    rule({
      name: "recovers",
      promise: "Once a full disk has room again, a conversation accepts messages, and has lost no acknowledged message",
      symptom: "After a full disk had room again, a conversation refused messages or had lost an acknowledged one",
      severity: "high",
      basis: "safety",
      wrongCases: ["full-disk-wedges", "message-saved-late"],
      check(record) {
        const readable = all(httpStatusIs(record, "after", 200), httpStatusIs(record, "search", 200));
        return readable.result === "pass"
          ? each(["before", "after"], (label) => hasText(record, "search", noteOf(record, label)))
          : readable;
      },
    }),
  ],
});
