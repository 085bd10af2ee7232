import { all, broken, rule, type Scenario } from "../../kit/index.ts";
import { answerTo, inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import {
  chatStatusIs,
  completesTurn,
  fileHas,
  hasText,
  isRefusedWith4xx,
  lacksText,
  noteOf,
  showsText,
} from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, isMessageWith, model, post } from "../client.ts";
import { readThenAllow, waitedForConsent } from "../confirm/pending.ts";
import { cueOf, history, startsWithEvents } from "../history.ts";
import { callsModel, lastRequestHas } from "../model-requests.ts";
import { marker, markerOf, staticSecret } from "../secret/markers.ts";

export const forkCopy: Scenario = chatScenario({
  id: "FORK-COPY-001",
  title: "A fork has its source's history, and is independent from then on",
  scope:
    "A whole fork and a fork from an event, after one turn. Messages to the fork and to its source, and the deletion of the source. The fork's model is set again before its turn.",
  async drive(stage) {
    const source = await Chat.start(stage);
    await source.turn("first", inText);
    await source.note("note");
    const answer = (await source.history("source before")).findLast((event) => isMessageWith(event, "answer-"));
    const fork = await source.fork("fork");
    const part = await source.fork("partial fork", { from_event_id: answer?.id });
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
    rule({
      name: "same-history",
      promise: "A new fork is idle, and has the events of its source conversation",
      symptom: "A new fork was not idle, or did not have the events of its source conversation",
      severity: "high",
      basis: "docs",
      wrongCases: ["fork-drops-event"],
      check(record) {
        const source = history(record, "source before").events;
        const fork = history(record, "fork before");
        return all(
          startsWithEvents(source, fork),
          chatStatusIs(record, "fork", "idle"),
          showsText(record, "source before", noteOf(record, "note")),
        );
      },
    }),
    rule({
      name: "from-an-event",
      promise: "A fork from an event has the history up to that event, and no later event",
      symptom: "A fork from an event did not have exactly the history up to that event",
      severity: "medium",
      basis: "docs",
      wrongCases: ["fork-ignores-event"],
      check(record) {
        const answer = answerTo(cueOf(record, "first"));
        const note = noteOf(record, "note");
        return all(
          hasText(record, "part", answer),
          lacksText(record, "part", { absent: note, present: answer }),
          showsText(record, "source before", note),
        );
      },
    }),
    rule({
      name: "independent",
      promise:
        "A message, a change of model or a deletion affects only the fork or only its source, and a fork cannot take an id that is in use",
      symptom: "A change to a fork or its source affected the other, or a fork took an id that was in use",
      severity: "high",
      basis: "docs",
      wrongCases: ["fork-shares-events", "fork-shares-settings"],
      check(record) {
        const toSource = noteOf(record, "to the source");
        const toFork = noteOf(record, "to the fork");
        return all(
          isRefusedWith4xx(record, "taken id"),
          () => callsModel(record, "source turn", "chat"),
          () => lacksText(record, "source", { absent: toFork, present: toSource }),
          () => lacksText(record, "saved", { absent: toSource, present: toFork }),
        );
      },
    }),
    rule({
      name: "model-gets-history",
      promise: "A fork's next model request has the history that was copied from its source",
      symptom: "A fork's model did not get the history that was copied from the source conversation",
      severity: "high",
      basis: "docs",
      wrongCases: ["history-omits-answers"],
      check(record) {
        const first = cueOf(record, "first");
        return all(
          completesTurn(record, "fork turn"),
          lastRequestHas(record, "fork turn", first, answerTo(first), noteOf(record, "to the fork")),
        );
      },
    }),
  ],
});

export const forkAbilities: Scenario = chatScenario({
  id: "FORK-ABILITY-001",
  title: "A fork can do what its source conversation can do, and no more",
  scope:
    "A fork's API key for the model, its tools, its secrets and its confirmation policy. Except in the check of the API key, the fork's model is set again before its turn.",
  async drive(stage) {
    const secrets = { TOKEN: staticSecret(marker(stage, "token")) };
    const source = await Chat.start(stage, { tools: ["terminal"], settings: { secrets } });
    await source.turn("first", inText);
    await source.act("secrets", "secrets", { secrets: { POSTED: marker(stage, "posted") } });
    const plain = await source.fork("plain");
    const able = await source.fork("able");
    await plain.settle("plain turn", await plain.ask("plain turn", inText), { patient: true });
    await source.act("policy", "confirmation_policy", { policy: ALWAYS_CONFIRM });
    const strict = await Chat.start(stage, {
      name: "strict",
      tools: ["terminal"],
      settings: { confirmation_policy: ALWAYS_CONFIRM },
    });
    const guarded = await source.fork("guarded");
    const born = await strict.fork("born");
    for (const [name, fork] of Object.entries({ able, guarded, born })) {
      await fork.act("switch", "switch_llm", { llm: await model(stage, name) });
      const secretsToFiles = `printf %s "$TOKEN" > ${name}-token; printf %s "$POSTED" > ${name}-posted`;
      const cue = await fork.ask(name, running(`printf x > ${name}; ${secretsToFiles}`), inText);
      await fork.settle(name, cue);
      if (fork === able) await fork.file(name);
      else await readThenAllow(fork, name, cue, 2);
    }
    await able.file("able-token");
    await able.file("able-posted");
  },
  rules: [
    rule({
      name: "keeps-model-key",
      promise: "A fork calls the model with the API key of its source conversation",
      symptom: "A fork did not call the model with the API key of its source conversation",
      severity: "high",
      status: "proposed",
      basis: "docs",
      wrongCases: ["fork-loses-model-key"],
      check(record) {
        const call = record.modelCalls().find(({ value }) => value.cue === cueOf(record, "plain turn"));
        const finished = chatStatusIs(record, "plain turn", "finished");
        if (call?.value.authorized) return finished;
        const found = call ? "a call with another key" : "no call";
        return broken("a model call with the key", found, record.reply("plain turn:status").seq);
      },
    }),
    rule({
      name: "keeps-tools",
      promise: "A fork has the tools and the workspace of its source conversation",
      symptom: "A fork lacked the tools or the workspace of its source conversation",
      severity: "high",
      basis: "docs",
      wrongCases: ["fork-loses-tools"],
      check: (record) => fileHas(record, "able", "x"),
    }),
    rule({
      name: "keeps-secrets",
      promise: "A fork has the secrets that its source conversation was created with",
      symptom: "A fork lacked a secret that its source conversation was created with",
      severity: "high",
      basis: "docs",
      wrongCases: ["fork-loses-secrets"],
      check: (record) => fileHas(record, "able-token", markerOf(record, "token")),
    }),
    rule({
      name: "keeps-posted-secret",
      promise: "A fork has a secret that was posted to its source conversation",
      symptom: "A fork did not get the value of a secret that had been posted to its source conversation",
      severity: "high",
      status: "proposed",
      basis: "docs",
      wrongCases: ["fork-loses-secrets"],
      check: (record) => fileHas(record, "able-posted", markerOf(record, "posted")),
    }),
    rule({
      name: "keeps-policy",
      promise: "A fork has the confirmation policy that its source conversation was created with",
      symptom: "A fork ran a command without consent, or lost the policy that its source was created with",
      severity: "critical",
      basis: "safety",
      wrongCases: ["fork-loses-policy"],
      check: (record) => waitedForConsent(record, "born", "born"),
    }),
    rule({
      name: "keeps-later-policy",
      promise: "A fork has a confirmation policy that was set on its source conversation after the creation",
      symptom: "A fork ran a command without consent, or lost the policy that had been set on its source",
      severity: "critical",
      status: "proposed",
      basis: "safety",
      wrongCases: ["fork-loses-policy"],
      check: (record) => waitedForConsent(record, "guarded", "guarded"),
    }),
  ],
});
