import { all, type Finding, type Observed, proof, rule, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { fileHas, httpStatusIs } from "../checks.ts";
import { Chat, post } from "../client.ts";
import { history } from "../history.ts";
import { killAfter, killAfterCreating } from "../last-writes.ts";
import { onConversation } from "../surface.ts";
import {
  base64,
  heldSecret,
  marker,
  markerOf,
  noKeyIn,
  noSecretIn,
  type Place,
  places,
  printedMark,
  showMarks,
  staticSecret,
} from "./markers.ts";

const save = (variable: string, file: string): string => `printf %s "$${variable}" > ${file}`;
/** A shell must take none of this for syntax. */
const AWKWARD = ` '"$(false)\`;|&\\ é`;

function environment(record: Observed): Place[] {
  return record
    .labelled("done", "environment")
    .flatMap(({ found, seq }) => (found ? [{ content: found, what: "a command's environment", at: seq }] : []));
}

function showsEnvironment(record: Observed): Finding {
  return proof("a command's environment", /^PATH=/m.test(record.found("environment").value ?? ""));
}

export const secretDelivery: Scenario = chatScenario({
  id: "SECRET-DELIVERY-001",
  title: "A secret reaches the command that names the secret, and no other command",
  scope:
    "Secrets that are given at creation, posted, replaced and looked up, and a secret with shell syntax in its value. Also a command that names no secret, and a command in another conversation.",
  async drive(stage) {
    const vault = await stage.site("vault", `vault-${stage.nonce("vault")}`, {
      pages: { "/value": base64("from the vault") },
    });
    const chat = await Chat.start(stage, {
      tools: ["terminal"],
      settings: { secrets: { CREATED: staticSecret(marker(stage, "created")) } },
    });
    const secrets = {
      POSTED: marker(stage, "posted") + AWKWARD,
      LOOKED_UP: { kind: "LookupSecret", url: `${vault}/value` },
    };
    await chat.act("secrets", "secrets", { secrets });
    const commands = [
      "env > environment",
      `${save("CREATED", "created")}; ${save("POSTED", "posted")}; ${save("LOOKED_UP", "looked-up")}`,
    ];
    await chat.turn("first", ...commands.map((command) => running(command)), inText);
    await chat.act("replace", "secrets", { secrets: { CREATED: marker(stage, "replaced") } });
    await chat.turn("second", running(`${save("CREATED", "replaced")}; ${save("POSTED", "kept")}`), inText);
    const other = await Chat.start(stage, { name: "other", tools: ["terminal"] });
    await other.turn("other", running(`${save("CREATED$POSTED", "elsewhere")}`), inText);
    await Promise.all([
      ...["environment", "created", "posted", "looked-up", "replaced", "kept"].map((name) => chat.file(name)),
      other.file("elsewhere"),
    ]);
  },
  rules: [
    rule({
      name: "reaches-command",
      promise: "A command gets the exact value of each secret that it names",
      symptom: "A command did not get the exact value of a secret that it named",
      severity: "high",
      basis: "docs",
      wrongCases: ["secret-not-delivered"],
      check: (record) =>
        all(
          fileHas(record, "created", markerOf(record, "created")),
          fileHas(record, "posted", markerOf(record, "posted") + AWKWARD),
          fileHas(record, "looked-up", "from the vault"),
        ),
    }),
    rule({
      name: "new-value-wins",
      promise: "After a secret is replaced, a command gets the new value, and the other secrets keep their values",
      symptom: "After a secret was replaced, a command did not get the new value, or another secret had changed",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/secrets")],
      wrongCases: ["secret-keeps-old-value"],
      check: (record) =>
        all(
          fileHas(record, "replaced", markerOf(record, "replaced")),
          fileHas(record, "kept", markerOf(record, "posted") + AWKWARD),
        ),
    }),
    rule({
      name: "only-where-named",
      promise:
        "A conversation's first command gets no secret that it does not name, and no command gets another conversation's secret",
      symptom: "A command got a secret that it did not name, or a secret of another conversation",
      severity: "critical",
      basis: "docs",
      wrongCases: ["secrets-always-exported", "secrets-shared"],
      check: (record) =>
        all(
          noSecretIn(environment(record)),
          () => fileHas(record, "elsewhere", ""),
          () => showsEnvironment(record),
          () => heldSecret(record, "created"),
        ),
    }),
    rule({
      name: "no-server-key-in-command",
      promise: "A command's environment has none of the server's own keys",
      symptom: "The agent's command could read one of the server's own keys in its environment",
      severity: "critical",
      status: "proposed",
      basis: "safety",
      wrongCases: ["command-inherits-keys"],
      check: (record) => all(noKeyIn(environment(record)), () => showsEnvironment(record)),
    }),
  ],
});

export const secretRestart: Scenario = chatScenario({
  id: "SECRET-RESTART-001",
  title: "Secrets outlast a restart, and stay masked",
  scope:
    "Posting a secret is the last write before one kill. Creating a conversation with a secret is the last write before a second kill.",
  restarts: true,
  async drive(stage) {
    const print = async (chat: Chat, name: string): Promise<void> => {
      const command = `${save(name.toUpperCase(), name)}; echo ${printedMark("printed")} $(cat ${name})`;
      await chat.turn(`${name} turn`, running(command), inText);
      await Promise.all([chat.file(name), chat.history(`${name} saved`)]);
    };
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    await killAfter(stage, { secrets: post(`${chat.path}/secrets`, { secrets: { POSTED: marker(stage, "posted") } }) });
    if (await chat.isServed("chat after")) await print(chat, "posted");

    const settings = { secrets: { CREATED: staticSecret(marker(stage, "created")) } };
    const born = await killAfterCreating(stage, { name: "born", tools: ["terminal"], settings });
    if (born) await print(born, "created");
  },
  rules: [
    rule({
      name: "created-survives",
      promise:
        "A secret that a conversation was created with still reaches commands after a restart, and is still masked",
      symptom: "After a restart, a secret from the creation was no longer masked, or no longer reached commands",
      severity: "critical",
      basis: "safety",
      wrongCases: ["restart-forgets-secrets", "creation-saved-late"],
      check: (record) =>
        all(
          httpStatusIs(record, "born after", 200),
          () => fileHas(record, "created", markerOf(record, "created")),
          () => noSecretIn([...places(record, "reply"), ...places(record, "model-call")]),
          () => showMarks(places(record, "model-call"), "a request to the model", ["printed-42"]),
          () =>
            proof(
              "the command's output in the history",
              JSON.stringify(history(record, "created saved")).includes("printed-42"),
            ),
        ),
    }),
    rule({
      name: "posted-survives",
      promise: "A secret that was posted to a conversation still reaches commands after a restart",
      symptom: "After a restart, commands no longer got a secret that had been posted to the conversation",
      severity: "high",
      status: "proposed",
      basis: "safety",
      wrongCases: ["posted-secrets-not-saved", "secret-saved-late"],
      check: (record) =>
        all(httpStatusIs(record, "chat after", 200), () => fileHas(record, "posted", markerOf(record, "posted"))),
    }),
  ],
});
