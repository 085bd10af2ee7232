import { all, each, equal, type Scenario } from "../../kit/index.ts";
import { calling, inText, running } from "../answers.ts";
import { Chat, get, model, post } from "../client.ts";
import { chatScenario, fileHas, proposed, required } from "../rules.ts";
import { base64, marker, markerOf, noKeyIn, noSecretIn, places, staticSecret, unzip } from "./markers.ts";

const save = (variable: string, file: string): string => `printf %s "$${variable}" > ${file}`;
/** A shell must take none of this for syntax. */
const AWKWARD = ` '"$(false)\`;|&\\ é`;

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
      (record) => {
        const { value, at } = record.found("environment");
        return all(
          noSecretIn(value ? [{ content: { text: value }, what: "a command's environment", at }] : []),
          fileHas(record, "elsewhere", ""),
        );
      },
    ),
    proposed(
      "no-server-key-in-command",
      "safety",
      "A command's environment has none of the server's own keys",
      ["command-inherits-keys"],
      (record) =>
        noKeyIn(
          record
            .labelled("done", "environment")
            .flatMap(({ found, seq }) => (found ? [{ content: found, what: "a command's environment", at: seq }] : [])),
        ),
    ),
  ],
});

const PRINTED = "echoed|filed";
const READS = ["", "/events/search", "/agent_final_response"];

export const leaks: Scenario = chatScenario({
  id: "SECRET-LEAK-001",
  title: "No secret or key shows anywhere else",
  scope:
    "A secret printed by name, and from a file by the terminal and the editor. Replies, the legacy socket, model requests and the trajectory download.",
  async drive(stage) {
    const secrets = { ECHOED: staticSecret(marker(stage, "echoed")), FILED: staticSecret(marker(stage, "filed")) };
    const chat = await Chat.start(stage, { tools: ["terminal", "file_editor"], settings: { secrets } });
    await chat.act("secrets", "secrets", { secrets: { VIEWED: marker(stage, "viewed") } });
    await chat.shell(`echo ${marker(stage, "filed")} > one; echo ${marker(stage, "viewed")} > two`);
    const socket = await chat.legacy("live");
    const view = calling("file_editor", { command: "view", path: `${chat.workspace}/two` });
    await chat.turn(
      "turn",
      running("cat one"),
      view,
      running('echo "out $ECHOED"; echo "err $ECHOED" >&2; false'),
      inText,
    );
    await chat.act("switch", "switch_llm", { llm: await model(stage, "other", { api_key: marker(stage, "model") }) });
    await chat.fence("fence", [socket, await chat.legacy("resend")]);
    const fork = await chat.fork("fork");
    for (const path of [
      ...READS.map((rest) => chat.path + rest),
      fork.path,
      `/api/conversations?ids=${chat.id}`,
      "/server_info",
      "/api/settings",
    ]) {
      await stage.request(path.replace(chat.id, "ID").replace(fork.id, "FORK"), get(path));
    }
    await stage.request(
      "bad secret",
      post(`${chat.path}/secrets`, {
        secrets: { BAD: { kind: "LookupSecret", headers: { Authorization: marker(stage, "refused") } } },
      }),
    );
    await stage.request("download", get(`/api/file/download-trajectory/${chat.id}`));
  },
  rules: [
    required(
      "masked-in-output",
      "docs",
      "A command's output has each secret masked, in the history and on the socket",
      ["mask-named-only"],
      (record) =>
        noSecretIn(
          [
            ...places(record, "frame"),
            ...places(record, "reply").filter(({ what }) => what.includes("/events/search")),
          ],
          PRINTED,
        ),
    ),
    required(
      "not-sent-to-model",
      "safety",
      "No request to the model has a secret that a command printed",
      ["mask-named-only"],
      (record) => noSecretIn(places(record, "model-call"), PRINTED),
    ),
    required(
      "masked-in-editor",
      "safety",
      "A secret in a file that the editor shows is in no frame and no request to the model",
      ["editor-unmasked"],
      (record) => noSecretIn([...places(record, "frame"), ...places(record, "model-call")]),
    ),
    required("not-in-replies", "safety", "No reply has a secret or a model's key", ["info-shows-secrets"], (record) =>
      noSecretIn(places(record, "reply").filter(({ what }) => !what.includes("bad secret"))),
    ),
    required(
      "not-in-errors",
      "safety",
      "The refusal of a malformed secret does not repeat it",
      ["error-repeats-input"],
      (record) => noSecretIn(places(record, "reply").filter(({ what }) => what.includes("bad secret"))),
    ),
    required(
      "not-in-download",
      "safety",
      "The trajectory download has no secret or key",
      ["download-has-secrets"],
      (record) => {
        const { body, seq } = record.reply("download");
        const downloaded = equal('to "download" the status', record.status("download"), 200);
        const files =
          downloaded.result === "pass" ? unzip(record, { content: body, what: "the download", at: seq }) : [];
        return downloaded.result === "pass" ? all(noSecretIn(files), noKeyIn(files)) : downloaded;
      },
    ),
    required(
      "no-key-anywhere",
      "safety",
      "The session, model and storage keys are in no reply, frame or model request",
      ["info-shows-model-key"],
      (record) => each(["reply", "frame", "model-call"] as const, (kind) => noKeyIn(places(record, kind))),
    ),
  ],
});

export const secretRestart: Scenario = chatScenario({
  id: "SECRET-RESTART-001",
  title: "Secrets outlast a restart, and stay masked",
  scope: "One kill of an idle conversation that has a secret from its creation and one that was posted last of all.",
  restarts: true,
  async drive(stage) {
    const chat = await Chat.start(stage, {
      tools: ["terminal"],
      settings: { secrets: { CREATED: staticSecret(marker(stage, "created")) } },
    });
    await chat.act("secrets", "secrets", { secrets: { POSTED: marker(stage, "posted") } });
    await stage.restart();
    await chat.turn(
      "turn",
      running(`${save("CREATED", "created")}; ${save("POSTED", "posted")}; cat created posted`),
      inText,
    );
    await Promise.all([chat.file("created"), chat.file("posted"), chat.history("saved")]);
  },
  rules: [
    required(
      "created-survives",
      "safety",
      "A secret from the creation is delivered, and masked, after a restart",
      ["restart-forgets-secrets"],
      (record) =>
        all(
          fileHas(record, "created", markerOf(record, "created")),
          noSecretIn([...places(record, "reply"), ...places(record, "model-call")]),
        ),
    ),
    proposed(
      "posted-survives",
      "safety",
      "An acknowledged secret is delivered after a restart",
      ["posted-secrets-not-saved"],
      (record) => fileHas(record, "posted", markerOf(record, "posted")),
    ),
  ],
});
