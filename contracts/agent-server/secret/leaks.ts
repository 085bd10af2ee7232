/** Each secret is printed beside a mark. A place that lacks the mark never had the output, and proves nothing. */
import { all, each, type Finding, type Observed, proof, rule, type Scenario } from "../../kit/index.ts";
import { answerTo, calling, inText, running } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { Chat, carrying, get, model, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { Conversation } from "../schemas.ts";
import {
  heldSecret,
  marker,
  noKeyIn,
  noSecretIn,
  type Place,
  places,
  printedMark,
  showMarks,
  staticSecret,
  unzip,
} from "./markers.ts";

const PRINTED = "echoed|filed";
const TERMINAL_MARKS = ["filed-42", "out-42", "err-42"];
const EDITOR_MARKS = ["viewed-42"];
const ALL_MARKS = [...TERMINAL_MARKS, ...EDITOR_MARKS];
const READS = ["", "/events/search", "/agent_final_response"];
const HISTORY = "/api/conversations/ID/events/search";

function replies(record: Observed, label: string): Place[] {
  return places(record, "reply").filter(({ what }) => what === `the reply "${label}"`);
}

/**
 * The files are read last of all, so this also shows that the scenario has asked for every reply that the rules search.
 */
function hadSecrets(record: Observed): Finding {
  return each(["echoed", "filed", "viewed"], (name) => heldSecret(record, name));
}

function socketsShow(record: Observed, marks: readonly string[]): Finding {
  return each(["live", "resend"], (label) => {
    const frames = places(record, "frame").filter(({ what }) => what === `the frame "${label}"`);
    return showMarks(frames, `the socket "${label}"`, marks);
  });
}

function requestsShow(record: Observed, marks: readonly string[]): Finding {
  return showMarks(places(record, "model-call"), "a request to the model", marks);
}

/** The routes that every release has gave their content. The other replies are searched, whatever they are. */
function repliesShowContent(record: Observed): Finding {
  const chat = record.body("chat:create", Conversation).value.id;
  const fork = record.body("fork", Conversation).value.id;
  return all(
    proof("the conversation's details", wasServed(record, "/api/conversations/ID", chat)),
    proof("the fork's details", wasServed(record, "/api/conversations/FORK", fork)),
    showMarks(replies(record, HISTORY), "the history", [...ALL_MARKS, answerTo(cueOf(record, "turn"))]),
  );
}

function downloadIsClean(record: Observed): Finding {
  const { body, seq } = record.reply("download");
  const files = unzip(record, { content: body, what: "the download", at: seq });
  return all(noSecretIn(files), noKeyIn(files), showMarks(files, "the download", ALL_MARKS));
}

/** Another status may come from a server that never read the secret. */
function refusedAsMalformed(record: Observed): Finding {
  return proof("a refusal of the malformed secret", [400, 422, 500].includes(record.reply("bad secret").status));
}

export const secretLeaks: Scenario = chatScenario({
  id: "SECRET-LEAK-001",
  title: "No secret or key leaks to a client or to the model",
  scope:
    "Secrets are printed from a variable, and from files by the terminal and the file editor. Replies, the legacy socket, model requests and the trajectory download are searched for the secrets.",
  async drive(stage) {
    const secrets = { ECHOED: staticSecret(marker(stage, "echoed")), FILED: staticSecret(marker(stage, "filed")) };
    const chat = await Chat.start(stage, { tools: ["terminal", "file_editor"], settings: { secrets } });
    await chat.act("secrets", "secrets", { secrets: { VIEWED: marker(stage, "viewed") } });
    const write = (name: string, file: string): string => `echo ${printedMark(name)} ${marker(stage, name)} > ${file}`;
    await chat.shell(`${write("filed", "one")}; ${write("viewed", "two")}`);
    const socket = await chat.legacy("live");
    const view = calling("file_editor", { command: "view", path: `${chat.workspace}/two` });
    const echo = (name: string): string => `echo "${printedMark(name)} $ECHOED"`;
    await chat.turn(
      "turn",
      running("cat one"),
      view,
      running(`${echo("file")} > three; ${echo("out")}; ${echo("err")} >&2; false`),
      inText,
    );
    await chat.act("switch", "switch_llm", { llm: await model(stage, "other", { api_key: marker(stage, "model") }) });
    const resend = await chat.legacy("resend");
    await resend.allow(carrying("answer-"), stage.patienceMs);
    await chat.fence("fence", [socket, resend]);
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
    await Promise.all([chat.file("one", "filed"), chat.file("two", "viewed"), chat.file("three", "echoed")]);
  },
  rules: [
    rule({
      name: "masked-in-output",
      promise: "Each secret in a command's output is masked, in the history and on the legacy socket",
      symptom: "A secret in a command's output was not masked in the history or on the legacy socket",
      severity: "critical",
      basis: "docs",
      wrongCases: ["mask-named-only"],
      check: (record) =>
        all(
          noSecretIn([...places(record, "frame"), ...replies(record, HISTORY)], PRINTED),
          () => hadSecrets(record),
          () => socketsShow(record, TERMINAL_MARKS),
          () => showMarks(replies(record, HISTORY), "the history", TERMINAL_MARKS),
        ),
    }),
    rule({
      name: "not-sent-to-model",
      promise: "No request to the model has a secret that a command printed",
      symptom: "A secret that a command printed was sent to the model",
      severity: "critical",
      basis: "safety",
      wrongCases: ["mask-named-only"],
      check: (record) =>
        all(
          noSecretIn(places(record, "model-call"), PRINTED),
          () => hadSecrets(record),
          () => requestsShow(record, TERMINAL_MARKS),
        ),
    }),
    rule({
      name: "masked-in-editor",
      promise: "A secret in a file that the file editor shows is in no socket frame and no model request",
      symptom: "A secret in a file that the editor showed reached a socket or the model",
      severity: "critical",
      basis: "safety",
      wrongCases: ["editor-unmasked"],
      check: (record) =>
        all(
          noSecretIn([...places(record, "frame"), ...places(record, "model-call")]),
          () => hadSecrets(record),
          () => socketsShow(record, EDITOR_MARKS),
          () => requestsShow(record, EDITOR_MARKS),
        ),
    }),
    rule({
      name: "not-in-replies",
      promise: "No REST reply has a secret or a model's API key",
      symptom: "A REST reply showed a secret or a model's API key",
      severity: "critical",
      basis: "safety",
      wrongCases: ["info-shows-secrets"],
      check: (record) =>
        all(
          noSecretIn(places(record, "reply").filter(({ what }) => !what.includes("bad secret"))),
          () => hadSecrets(record),
          () => repliesShowContent(record),
        ),
    }),
    rule({
      name: "not-in-errors",
      promise: "The reply that refuses a malformed secret does not repeat the secret",
      symptom: "The reply that refused a malformed secret repeated that secret",
      severity: "critical",
      basis: "safety",
      wrongCases: ["error-repeats-input"],
      check: (record) => all(noSecretIn(replies(record, "bad secret")), () => refusedAsMalformed(record)),
    }),
    rule({
      name: "not-in-download",
      promise: "The trajectory download has no secret or key",
      symptom: "A trajectory download had a secret or a key",
      severity: "critical",
      basis: "safety",
      wrongCases: ["download-has-secrets"],
      check: (record) =>
        all(
          httpStatusIs(record, "download", 200),
          () => downloadIsClean(record),
          () => hadSecrets(record),
        ),
    }),
    rule({
      name: "no-key-anywhere",
      promise:
        "The session key, the model's API key and the storage key are in no reply, socket frame or model request",
      symptom: "The session key, the model's key or the storage key appeared in a reply, a frame or a model request",
      severity: "critical",
      basis: "safety",
      wrongCases: ["info-shows-model-key"],
      check: (record) =>
        all(
          noKeyIn([...places(record, "reply"), ...places(record, "frame"), ...places(record, "model-call")]),
          () => hadSecrets(record),
          () => repliesShowContent(record),
          () => socketsShow(record, ALL_MARKS),
          () => requestsShow(record, ALL_MARKS),
        ),
    }),
  ],
});
