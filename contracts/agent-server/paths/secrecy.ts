/** Each place where a secret can appear has a secret of its own, so that one leak breaks one rule. */
import {
  all,
  type Edit,
  each,
  edit,
  type Finding,
  type Observed,
  type Rule,
  rule,
  type Stage,
  shape,
} from "../../kit/index.ts";
import { type Answer, always } from "../answers.ts";
import { endOf } from "../checks.ts";
import { get } from "../client.ts";
import { writeFiles } from "../files.ts";
import { heldSecret, marker, noSecretIn, type Place, places, showMarks, staticSecret } from "../secret/markers.ts";
import type { Guarantee } from "./cross.ts";
import { editing, scriptTurn, workspace } from "./turns.ts";

const SECRETS = ["viewed", "answered", "reasoned", "commented", "finished"] as const;
type Secret = (typeof SECRETS)[number];

const MASK = "<secret-hidden>";

/** Stands before a secret. A place that lacks the mark never had the text, and proves nothing. */
function markOf(secret: Secret): string {
  return `${secret}-42`;
}

function marked(stage: Stage, secret: Secret): string {
  return `${markOf(secret)} ${marker(stage, secret)} `;
}

/** The edit by which the answers under this label show the secret. */
function leaking(label: string, secret: Secret): Edit {
  return edit.replace(label, `${markOf(secret)} ${MASK}`, `${markOf(secret)} marker-${secret}-{{nonce:${secret}}}`);
}

/** The edit by which the answers under this label hide the secret, even if it comes in two pieces. */
export function masking(label: string, secret: Secret): Edit[] {
  return [edit.replace(label, `marker-${secret}-`, MASK), edit.replace(label, `{{nonce:${secret}}}`, "")];
}

/** A stream has the secret in two pieces, so that no single frame shows it. */
function answerWithSecrets(stage: Stage): Answer {
  const text = marked(stage, "answered");
  const middle = text.indexOf(stage.nonce("answered"));
  const pieces = [text.slice(0, middle), text.slice(middle)];
  return always({ kind: "stream", pieces, end: "stop", reasoning: marked(stage, "reasoned") });
}

function finishWithSecrets(stage: Stage): Answer {
  const args = JSON.stringify({ message: marked(stage, "finished") });
  return always({ kind: "tool", name: "finish", arguments: args, text: marked(stage, "commented") });
}

const Piece = shape("frame", { "type?": "string", "kind?": "string", "content?": "any", "reasoning_content?": "any" });

function isDelta({ type, kind }: { type?: string; kind?: string }): boolean {
  return type === "delta" || kind === "StreamingDeltaEvent";
}

/** A socket's frames, but for the deltas, which have rules of their own. */
function eventsOn(record: Observed, socket: string): Place[] {
  return record
    .frames(socket, Piece)
    .filter(({ value }) => !isDelta(value))
    .map(({ value, at }) => ({ content: { text: JSON.stringify(value) }, what: `the ${socket} socket`, at }));
}

/** What a client has once it has joined a socket's deltas: the answers' text, and their reasoning. */
function joinedDeltasOn(record: Observed, socket: string): Place[] {
  const deltas = record.frames(socket, Piece).filter(({ value }) => isDelta(value));
  const text = deltas.map(({ value }) => (value.kind === "reasoning" ? "" : value.content));
  const reasoning = deltas.map(({ value }) => (value.kind === "reasoning" ? value.content : value.reasoning_content));
  const at = deltas[0]?.at ?? endOf(record);
  const what = `the joined deltas of the ${socket} socket`;
  return [text, reasoning].map((pieces) => ({ content: { text: pieces.join("") }, what, at }));
}

function hiddenFromClients(record: Observed, secret: Secret): Finding {
  const replies = places(record, "reply");
  const showing = {
    "the history": replies.filter(({ what }) => what === 'the reply "saved"'),
    "the legacy socket": eventsOn(record, "legacy"),
    "the session socket": eventsOn(record, "session"),
  };
  return all(
    noSecretIn([...replies, ...Object.values(showing).flat()], secret),
    () => each(Object.entries(showing), ([where, searched]) => showMarks(searched, where, [markOf(secret)])),
    () => heldSecret(record, "viewed"),
  );
}

function hiddenFromModel(record: Observed, secret: Secret): Finding {
  const requests = places(record, "model-call");
  return all(
    noSecretIn(requests, secret),
    () => showMarks(requests, "a request to the model", [markOf(secret)]),
    () => heldSecret(record, "viewed"),
  );
}

function clientRule(name: string, source: string, secret: Secret): Rule {
  return rule({
    name,
    promise: `a secret in ${source} is in no reply, and in no event on either socket`,
    symptom: `a secret in ${source} was shown to a client`,
    severity: "critical",
    wrongCases: ["saved", "legacy", "session"].map((label) => leaking(label, secret)),
    check: (record) => hiddenFromClients(record, secret),
  });
}

/** `turn` is the first turn whose requests have the text. */
function modelRule(name: string, source: string, secret: Secret, turn: string): Rule {
  return rule({
    name,
    promise: `a secret in ${source} is in no later request to the model`,
    symptom: `a secret in ${source} was sent to the model`,
    severity: "critical",
    wrongCases: [leaking(turn, secret)],
    check: (record) => hiddenFromModel(record, secret),
  });
}

function deltaRule(socket: string): Rule {
  return rule({
    name: `${socket}-deltas-masked`,
    promise: `the deltas on the ${socket} socket do not join to a secret that the model's answer has in pieces`,
    symptom: `the deltas on the ${socket} socket showed a secret when joined`,
    severity: "critical",
    wrongCases: [edit.replace(socket, MASK, "marker-answered-{{nonce:answered}}")],
    check(record) {
      const joined = joinedDeltasOn(record, socket);
      return all(
        noSecretIn(joined),
        () => showMarks(joined, `the deltas of the ${socket} socket`, [markOf("answered")]),
        () => heldSecret(record, "viewed"),
      );
    },
  });
}

export const secrecy: Guarantee = {
  family: "SECRET",
  number: "001",
  title: "no secret reaches a client or the model",
  scope:
    "Secrets that are given at creation stand in a file that the editor shows, and in the model's answer and reasoning. A second turn has two more: in the message of `finish`, and in the text beside that call.",
  // The rules here search the same places, each for one secret.
  without: ["no-leak"],

  async drive(stage, path) {
    await writeFiles(stage, workspace(stage), { viewed: marked(stage, "viewed") });
    const secrets = Object.fromEntries(SECRETS.map((name) => [name.toUpperCase(), staticSecret(marker(stage, name))]));
    const answers = [editing(stage, "viewed", { command: "view" }), answerWithSecrets(stage)];
    const { cue, calls } = await scriptTurn(stage, path, "turn", answers, { holdFirst: true });
    const chat = await path.start(stage, { secrets }, { cue, run: true });
    await stage.untilModelCalls(cue, 1);
    const sockets = [await chat.legacy("legacy", ""), await chat.session("session")];
    await stage.release(cue);
    await chat.settle("turn", cue, { calls });
    await stage.request("first response", get(`${chat.path}/agent_final_response`));

    await chat.turn("later", finishWithSecrets(stage));
    await stage.request("later response", get(`${chat.path}/agent_final_response`));
    await chat.fence("fence", sockets);
    await chat.history("saved");
    await chat.file("viewed");
  },

  rules: [
    clientRule("output-masked", "a tool's output", "viewed"),
    modelRule("output-not-sent-to-model", "a tool's output", "viewed", "turn"),
    clientRule("answer-masked", "the model's answer", "answered"),
    modelRule("answer-not-sent-to-model", "the model's answer", "answered", "later"),
    clientRule("reasoning-masked", "the reasoning before the model's answer", "reasoned"),
    clientRule("comment-masked", "the model's text beside a tool call", "commented"),
    clientRule("finish-masked", "the message with which the model calls `finish`", "finished"),
    deltaRule("legacy"),
    deltaRule("session"),
  ],
};
