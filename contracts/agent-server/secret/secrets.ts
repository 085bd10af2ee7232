import { all, type Finding, type Observed, proof, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { Chat, post } from "../client.ts";
import { history } from "../history.ts";
import { killAfter, killAfterCreating } from "../last-writes.ts";
import { answers, chatScenario, fileHas, proposed, required } from "../rules.ts";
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

export const delivery: Scenario = chatScenario({
  id: "SECRET-DELIVERY-001",
  title: "A secret reaches the command that names it, and no other",
  scope:
    "Secrets given at creation, posted, replaced and looked up; one with shell syntax in it; a command that names none; another conversation.",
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
    required(
      "reaches-command",
      "docs",
      "A command gets the exact value of each secret that it names",
      ["secret-not-delivered"],
      (record) =>
        all(
          fileHas(record, "created", markerOf(record, "created")),
          fileHas(record, "posted", markerOf(record, "posted") + AWKWARD),
          fileHas(record, "looked-up", "from the vault"),
        ),
    ),
    required(
      "new-value-wins",
      "docs",
      "A replaced secret has its new value, and the others stay",
      ["secret-keeps-old-value"],
      (record) =>
        all(
          fileHas(record, "replaced", markerOf(record, "replaced")),
          fileHas(record, "kept", markerOf(record, "posted") + AWKWARD),
        ),
    ),
    required(
      "only-where-named",
      "docs",
      "A first command that names no secret gets none, and neither does another conversation",
      ["secrets-always-exported", "secrets-shared"],
      (record) =>
        all(
          noSecretIn(environment(record)),
          () => fileHas(record, "elsewhere", ""),
          () => showsEnvironment(record),
          () => heldSecret(record, "created"),
        ),
    ),
    proposed(
      "no-server-key-in-command",
      "safety",
      "A command's environment has none of the server's own keys",
      ["command-inherits-keys"],
      (record) => all(noKeyIn(environment(record)), () => showsEnvironment(record)),
    ),
  ],
});

export const secretRestart: Scenario = chatScenario({
  id: "SECRET-RESTART-001",
  title: "Secrets outlast a restart, and stay masked",
  scope: "A posted secret as the last write before one kill, and a creation with a secret as the last before another.",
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
    required(
      "created-survives",
      "safety",
      "A secret from the creation is delivered, and masked, after a restart",
      ["restart-forgets-secrets", "creation-saved-late"],
      (record) =>
        all(
          answers(record, "born after", 200),
          () => fileHas(record, "created", markerOf(record, "created")),
          () => noSecretIn([...places(record, "reply"), ...places(record, "model-call")]),
          () => showMarks(places(record, "model-call"), "a request to the model", ["printed-42"]),
          () =>
            proof(
              "the command's output in the history",
              JSON.stringify(history(record, "created saved")).includes("printed-42"),
            ),
        ),
    ),
    proposed(
      "posted-survives",
      "safety",
      "An acknowledged secret is delivered after a restart",
      ["posted-secrets-not-saved", "secret-saved-late"],
      (record) => all(answers(record, "chat after", 200), () => fileHas(record, "posted", markerOf(record, "posted"))),
    ),
  ],
});
