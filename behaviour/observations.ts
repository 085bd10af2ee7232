/** What a run observed of the server, step by step, in a form in which two runs can be paired. */
import type { Routes } from "../contracts/kit/routes.ts";
import type { Entry } from "../evidence-schema/record.ts";
import { groupBy } from "./groups.ts";
import { isObject, type Json, type JsonObject, jsonOf, jsonOfFrame } from "./json.ts";
import { masked, maskedText } from "./masks.ts";
import type { Play } from "./plays.ts";

export interface Observation {
  readonly scenario: string;
  /** The label of the step. */
  readonly step: string;
  /** What was observed: an operation such as `GET /notes/{id}`, a socket, the model, a peer or a file. */
  readonly subject: string;
  /** Masked. It is kept as text, which takes far less memory. */
  readonly json: string;
}

type Traffic = Extract<Entry, { kind: "request" | "open" | "stream" }>;

/** `identity` tells steps of one label apart. A later step with the same identity repeats the earlier one, as a poll does. */
interface Step {
  readonly label: string;
  readonly subject: string;
  readonly identity: string;
  readonly value: JsonObject;
}

/** These follow from the body, from the clock or from the connection. */
const INCIDENTAL_HEADER = /^(content-length|date|etag|last-modified|host|connection|sec-websocket-(key|accept))$/;

function headersOf(headers: Json): Json {
  if (!isObject(headers)) return headers;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !INCIDENTAL_HEADER.test(name)));
}

function operationOf(action: Traffic, routes: Routes): string {
  const method = action.kind === "open" ? "WS" : action.method;
  return routes.nameOf(method, action.path) ?? maskedText(`${method} ${action.path.replace(/\?.*/, "")}`);
}

function outcomeOf(answers: readonly Entry[]): JsonObject {
  const outcome: JsonObject = { status: "no reply" };
  const frames: Json[] = [];
  for (const answer of answers) {
    if (answer.kind === "reply" || answer.kind === "opened") {
      outcome.status = answer.status ?? "opened";
      if (answer.headers) outcome.headers = headersOf(jsonOf(answer.headers));
    }
    if (answer.kind === "reply") outcome.body = jsonOf(answer.body);
    if (answer.kind === "opened") outcome.frames = frames;
    if (answer.kind === "frame") frames.push(jsonOfFrame(answer));
    if (answer.kind === "closed") outcome.close = answer.code;
  }
  return outcome;
}

function* stepsOfActions({ entries }: Play, routes: Routes): Generator<Step> {
  const byStep = groupBy(entries, (entry) => ("step" in entry ? `${entry.step}` : "none"));
  for (const [action, ...answers] of byStep.values()) {
    if (action?.kind === "request" || action?.kind === "open" || action?.kind === "stream") {
      const identity = JSON.stringify([action.path, action.headers, action.kind === "open" ? "" : action.body]);
      yield { label: action.label, subject: operationOf(action, routes), identity, value: outcomeOf(answers) };
    }
    const done = answers.find((answer) => answer.kind === "done");
    if (action?.kind === "read" && done) {
      yield { label: action.label, subject: "file", identity: action.path, value: { text: done.found?.text ?? null } };
    }
  }
}

function* stepsOfModel({ entries, calls }: Play): Generator<Step> {
  const labels = new Map(entries.flatMap((entry) => (entry.kind === "script" ? [[entry.cue, entry.label]] : [])));
  const made = entries.flatMap((entry) => (entry.kind === "model-call" ? (calls[entry.call] ?? []) : []));
  for (const [cue, label] of labels) {
    const own = made.filter((call) => call.cue === cue);
    yield { label, subject: "model", identity: cue, value: { "number of calls": own.length } };
    // A script's default answers whatever comes, so those calls have no partner in another run.
    const requests = own.filter(({ byDefault }) => !byDefault).map(({ request }) => masked(jsonOf(request)));
    // Calls that are made side by side arrive in any order. The calls of one run grow, so this keeps their order.
    const shortestFirst = requests.sort((a, b) => JSON.stringify(a).length - JSON.stringify(b).length);
    for (const [index, request] of shortestFirst.entries()) {
      yield { label, subject: "model call", identity: `${cue} ${index}`, value: { request } };
    }
  }
}

function* stepsOfPeers({ entries, visits }: Play): Generator<Step> {
  const isPeer = (entry: Entry): entry is Extract<Entry, { kind: "peer" | "site" }> =>
    entry.kind === "peer" || entry.kind === "site";
  const labels = new Map(entries.filter(isPeer).map(({ cue, label }) => [cue, label]));
  const made = entries.flatMap((entry) => (entry.kind === "visit" ? (visits[entry.visit] ?? []) : []));
  for (const [cue, label] of labels) {
    const requests = made
      .filter((visit) => visit.cue === cue)
      .map(({ method = "GET", path, headers, body }) => ({
        name: `${method} ${path}`,
        headers: headers ? headersOf(jsonOf(headers)) : null,
        body: body && !body.latin1 ? jsonOf(body) : null,
      }));
    yield { label, subject: "peer", identity: cue, value: { requests } };
  }
}

/** By a key that is the same in any run: the label, the subject, and how many such steps came before. */
export function observationsOf(play: Play, routes: Routes): Map<string, Observation> {
  const steps = [...stepsOfActions(play, routes), ...stepsOfModel(play), ...stepsOfPeers(play)];
  const lastOfRepeats = new Map(steps.map((step) => [`${step.label} ${step.subject} ${step.identity}`, step]));
  const counts = new Map<string, number>();
  const observations = new Map<string, Observation>();
  for (const { label, subject, value } of lastOfRepeats.values()) {
    const step = maskedText(label);
    const name = `${step} ${subject}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const json = JSON.stringify(masked(value));
    observations.set(`${name} ${counts.get(name)}`, { scenario: play.scenario, step, subject, json });
  }
  return observations;
}
