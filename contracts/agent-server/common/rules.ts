/**
 * The rules that read every scenario's record. Each function takes the labels of the steps to leave out, by their start.
 * A scenario that provokes a fault, or has a narrower rule for it, puts that variant among its own rules.
 */
import {
  all,
  broken,
  clip,
  type Entry,
  each,
  edit,
  HOLDS,
  matchesOpenApi,
  type Observed,
  proof,
  type Rule,
  rule,
} from "../../kit/index.ts";
import { endOf, httpStatusIs } from "../checks.ts";
import api from "../openapi.json" with { type: "json" };
import { noKeyIn, noSecretIn, type Place } from "../secret/markers.ts";
import { usageEqualsWitness } from "../usage/common.ts";
import { LAST_STEP, reachedLastStep } from "./last-step.ts";

type Labelled = Extract<Entry, { label: string }>;

function stepsOf({ entries }: Observed, except: readonly string[]): Labelled[] {
  return entries.filter(
    (entry): entry is Labelled => "label" in entry && !except.some((start) => entry.label.startsWith(start)),
  );
}

export function noServerError(...except: string[]): Rule {
  return rule({
    name: "no-server-error",
    promise: "The server answers no request with a status of 5xx, unless the scenario has provoked that fault",
    symptom: "The server answered a request with a 5xx",
    severity: "medium",
    common: true,
    wrongCases: [edit.status("*", 500, { kind: "reply" })],
    check(record) {
      const replies = stepsOf(record, except).filter((entry) => entry.kind === "reply");
      const belowFiveHundred = each(replies, ({ label, status, body, seq }) =>
        status < 500 ? HOLDS : broken(`no server error to "${label}"`, `${status} ${clip(body.text)}`, seq),
      );
      return all(belowFiveHundred, () => reachedLastStep(record));
    },
  });
}

export function keepsAnswering(...except: string[]): Rule {
  return rule({
    name: "keeps-answering",
    promise: "The server replies to every request, and is still ready after the scenario",
    symptom: "The server left a request unanswered, or was no longer ready afterwards",
    severity: "high",
    common: true,
    wrongCases: [edit.drop(LAST_STEP)],
    check(record) {
      const end = endOf(record);
      const steps = stepsOf(record, except);
      const answered = new Set(steps.flatMap(({ kind, step }) => (kind === "reply" ? step : [])));
      const requests = steps.filter((entry) => entry.kind === "request");
      const replied = each(requests, ({ method, path, step, seq }) =>
        answered.has(step) ? HOLDS : broken(`a reply to ${method} ${clip(path)}`, "none", seq, end),
      );
      return all(reachedLastStep(record), replied, () => httpStatusIs(record, LAST_STEP, 200));
    },
  });
}

/** A request to a peer may carry a key in its headers, so only its body is searched. */
function outputsOf(record: Observed, except: readonly string[]): Place[] {
  const toClients = stepsOf(record, except).flatMap((entry): Place[] => {
    const what = `the ${entry.kind} "${entry.label}"`;
    if (entry.kind === "frame") return [{ content: entry.data, what, at: entry.seq }];
    if (entry.kind !== "reply") return [];
    return [entry.headers, entry.body].map((content) => ({ content, what, at: entry.seq }));
  });
  const toModel = record
    .modelCalls()
    .filter(({ value }) => value.scenario !== null)
    .map(({ value, at }) => ({ content: value.request, what: "a request to the model", at }));
  const toPeers = record
    .visits()
    .flatMap(({ value, at }) => (value.body ? { content: value.body, what: "a request to a peer", at } : []));
  return [...toClients, ...toModel, ...toPeers];
}

export function noLeak(...except: string[]): Rule {
  return rule({
    name: "no-leak",
    promise: "No reply, frame, model call or request to a peer shows a key or a secret, unless a client asks for it",
    symptom: "A key or a secret appeared in a reply, a socket frame, a model call or a request to another service",
    severity: "critical",
    common: true,
    wrongCases: [edit.header(LAST_STEP, "x-debug", "{{session-key}}")],
    check(record) {
      const outputs = outputsOf(record, except);
      return all(noKeyIn(outputs), noSecretIn(outputs), () => reachedLastStep(record));
    },
  });
}

/** A call with no cue belongs to no scenario, and is left to the rules that count calls. */
export function noUnaskedCall(...except: string[]): Rule {
  return rule({
    name: "no-unasked-call",
    promise: "The server calls the model only for work that a client has asked for",
    symptom: "The server called the model though no client had asked for that work",
    severity: "high",
    common: true,
    wrongCases: [edit.repeat("*", { kind: "model-call" })],
    check(record) {
      const scripts = stepsOf(record, except).filter((entry) => entry.kind === "script");
      const asked = new Map(scripts.map(({ cue, label }) => [cue, label]));
      const used = new Set<string>();
      for (const { value: call, at } of record.modelCalls()) {
        const label = asked.get(call.cue ?? "");
        if (label === undefined || call.byDefault) continue;
        const reply = `${call.cue} ${call.reply}`;
        if (call.unanswered === "no-reply" || used.has(reply)) {
          return broken(`only the model calls that "${label}" needs`, "one more", at);
        }
        if (call.reply !== null) used.add(reply);
      }
      return all(reachedLastStep(record), proof("a scripted model", asked.size > 0));
    },
  });
}

/** `except` are operations, such as `GET /api/settings`. */
export function repliesMatchOpenApi(...except: string[]): Rule {
  const { check, ...fields } = matchesOpenApi(api, { except, common: true });
  return { ...fields, check: (record) => all(check(record), () => reachedLastStep(record)) };
}

export const COMMON_RULES: readonly Rule[] = [
  noServerError(),
  keepsAnswering(),
  noLeak(),
  noUnaskedCall(),
  usageEqualsWitness(),
  repliesMatchOpenApi(),
];
