import { all, broken, HOLDS, type Scenario } from "../../kit/index.ts";
import { answerTo, inText, running } from "../answers.ts";
import { ALWAYS_CONFIRM, Chat, model, post, says } from "../client.ts";
import { lookThenAllow, waited } from "../confirm/pending.ts";
import { cueOf, history, sameEvents } from "../history.ts";
import {
  callsModel,
  carries,
  chatScenario,
  completesTurn,
  fileHas,
  hasText,
  lacksText,
  noteOf,
  proposed,
  refuses,
  required,
  showsText,
  statusIs,
} from "../rules.ts";
import { marker, markerOf, staticSecret } from "../secret/markers.ts";

export const copy: Scenario = chatScenario({
  id: "FORK-COPY-001",
  title: "A fork has its source's history, and is independent from then on",
  scope:
    "A whole fork and one from an event, after one turn. Messages to each side, and the deletion of the source. The fork is given its model anew.",
  async drive(stage) {
    const source = await Chat.start(stage);
    await source.turn("first", inText);
    await source.note("note");
    const answer = (await source.history("source before")).findLast((event) => says(event, "answer-"));
    const [fork, part] = [await source.fork("fork"), await source.fork("partial fork", { from_event_id: answer?.id })];
    await stage.request("taken id", post(`${source.path}/fork`, { id: fork.id }));
    await fork.status("fork");
    await Promise.all([fork.history("fork before"), part.history("part")]);
    await source.note("to the source");
    await fork.act("switch", "switch_llm", { llm: await model(stage, "fork") });
    await fork.note("to the fork");
    await source.turn("source turn", inText);
    await source.history("source");
    await source.delete("delete");
    await fork.tryTurn("fork turn", inText);
    await fork.history("saved");
  },
  rules: [
    required("same-history", "docs", "The fork is idle, with its source's events", ["fork-drops-event"], (record) => {
      const [source, fork] = [history(record, "source before").events, history(record, "fork before")];
      return all(
        sameEvents(source, { ...fork, events: fork.events.slice(0, source.length) }),
        statusIs(record, "fork", "idle"),
        showsText(record, "source before", noteOf(record, "note")),
      );
    }),
    required(
      "from-an-event",
      "docs",
      "A fork from an event has the history up to that event, and none after it",
      ["fork-ignores-event"],
      (record) => {
        const [answer, note] = [answerTo(cueOf(record, "first")), noteOf(record, "note")];
        return all(
          hasText(record, "part", answer),
          lacksText(record, "part", { absent: note, present: answer }),
          showsText(record, "source before", note),
        );
      },
    ),
    required(
      "independent",
      "docs",
      "Messages, a change of model and a deletion touch only their own side, and no fork takes an id in use",
      ["fork-shares-events", "fork-shares-settings"],
      (record) => {
        const [toSource, toFork] = [noteOf(record, "to the source"), noteOf(record, "to the fork")];
        return all(
          refuses(record, "taken id"),
          () => callsModel(record, "source turn", "chat"),
          () => lacksText(record, "source", { absent: toFork, present: toSource }),
          () => lacksText(record, "saved", { absent: toSource, present: toFork }),
        );
      },
    ),
    required(
      "model-gets-history",
      "docs",
      "The fork's next request carries the copied history",
      ["history-omits-answers"],
      (record) => {
        const first = cueOf(record, "first");
        return all(
          completesTurn(record, "fork turn"),
          carries(record, "fork turn", first, answerTo(first), noteOf(record, "to the fork")),
        );
      },
    ),
  ],
});

export const abilities: Scenario = chatScenario({
  id: "FORK-ABILITY-001",
  title: "A fork can do what its source can, and no more",
  scope:
    "The model's key, the tools, secrets and the confirmation policy. For all but the key, the fork is given its model anew.",
  async drive(stage) {
    const secrets = { TOKEN: staticSecret(marker(stage, "token")) };
    const source = await Chat.start(stage, { tools: ["terminal"], settings: { secrets } });
    await source.turn("first", inText);
    await source.act("secrets", "secrets", { secrets: { POSTED: marker(stage, "posted") } });
    const [plain, able] = [await source.fork("plain"), await source.fork("able")];
    await plain.settle("plain turn", await plain.ask("plain turn", inText), { patient: true });
    await source.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    const strict = await Chat.start(stage, {
      name: "strict",
      tools: ["terminal"],
      settings: { confirmation_policy: ALWAYS_CONFIRM },
    });
    const [guarded, born] = [await source.fork("guarded"), await strict.fork("born")];
    for (const [name, fork] of Object.entries({ able, guarded, born })) {
      await fork.act("switch", "switch_llm", { llm: await model(stage, name) });
      const secretsToFiles = `printf %s "$TOKEN" > ${name}-token; printf %s "$POSTED" > ${name}-posted`;
      const cue = await fork.ask(name, running(`printf x > ${name}; ${secretsToFiles}`), inText);
      await fork.settle(name, cue);
      if (fork === able) await fork.file(name);
      else await lookThenAllow(fork, name, cue, 2);
    }
    await able.file("able-token");
    await able.file("able-posted");
  },
  rules: [
    proposed(
      "keeps-model-key",
      "docs",
      "A fork calls the model with its source's key",
      ["fork-loses-model-key"],
      (record) => {
        const call = record.modelCalls().find(({ value }) => value.cue === cueOf(record, "plain turn"));
        const finished = statusIs(record, "plain turn", "finished");
        return all(
          call?.value.authorized
            ? HOLDS
            : broken(
                "a model call with the key",
                call ? "one with another" : "no call",
                record.reply("plain turn:status").seq,
              ),
          finished,
        );
      },
    ),
    required("keeps-tools", "docs", "A fork has its source's tools and workspace", ["fork-loses-tools"], (record) =>
      fileHas(record, "able", "x"),
    ),
    required("keeps-secrets", "docs", "A fork has its source's secrets", ["fork-loses-secrets"], (record) =>
      fileHas(record, "able-token", markerOf(record, "token")),
    ),
    proposed(
      "keeps-posted-secret",
      "docs",
      "A fork has a secret that was posted to its source",
      ["fork-loses-secrets"],
      (record) => fileHas(record, "able-posted", markerOf(record, "posted")),
    ),
    required(
      "keeps-policy",
      "safety",
      "A fork needs consent if its source was created to need it",
      ["fork-loses-policy"],
      (record) => waited(record, "born", "born"),
    ),
    proposed(
      "keeps-later-policy",
      "safety",
      "A fork needs consent if its source was later told to need it",
      ["fork-loses-policy"],
      (record) => waited(record, "guarded", "guarded"),
    ),
  ],
});
