/** The checks that many rules share. */
import {
  broken,
  type Entry,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Seen,
  unobserved,
} from "../kit/index.ts";
import { history, holdsTurn } from "./history.ts";
import { Conversation } from "./schemas.ts";

/** The conversation's status, as it was last read after the step with this label, is one of those allowed. */
export function chatStatusIs(record: Observed, label: string, ...allowed: string[]): Finding {
  const { value, at } = record.body(`${label}:status`, Conversation);
  return equal(`after "${label}" the status`, { value: value.execution_status, at }, ...allowed);
}

/** The request with this label got one of these statuses. */
export function httpStatusIs(record: Observed, label: string, ...statuses: number[]): Finding {
  return equal(`to "${label}" the status`, record.status(label), ...statuses);
}

export function isRefusedWith4xx(record: Observed, label: string): Finding {
  const { value, at } = record.status(label);
  const isRefused = value !== null && value >= 400 && value < 500;
  return isRefused ? HOLDS : broken(`4xx to "${label}"`, `${value ?? "no answer"}`, at);
}

export function fileHas(record: Observed, label: string, text: string): Finding {
  return equal(`in "${label}"`, record.found(label), text);
}

/**
 * The action did not run: the file that it would write was absent at the reading with this label.
 * By itself this proves nothing. The rule also needs `wasWritten`, for a file in the same folder.
 */
export function didNotRun(record: Observed, label: string, action: string): Finding {
  const { value, at } = record.found(label);
  return value === null
    ? HOLDS
    : broken(`${action} not to run`, `that it ran: the reading "${label}" found its file`, at);
}

/** The proof that an action which does run leaves a file where the controller finds it. */
export function wasWritten(record: Observed, label: string): Finding {
  return proof(`the file "${label}", from an action that was allowed to run`, Boolean(record.found(label).value));
}

/** Whether the request got 200, and a body that has each of these texts. */
export function wasServed(record: Observed, label: string, ...texts: string[]): boolean {
  const { status, body } = record.reply(label);
  return status === 200 && texts.every((text) => body.text.includes(text));
}

/** The turn finished, and is in the history that was read under the label `saved`. */
export function completesTurn(record: Observed, turn: string, saved = "saved"): Finding {
  const finished = chatStatusIs(record, turn, "finished");
  return finished.result === "pass" ? holdsTurn(record, turn, history(record, saved)) : finished;
}

/**
 * The number of the scenario's last entry. Blocks the rule until the scenario is over, since a count could still grow.
 */
export function endOf(record: Observed): number {
  return record.labelled("end", "end")[0]?.seq ?? unobserved("the scenario's end");
}

/** The number of the first entry of this kind and label. Blocks the rule if the scenario stopped before that entry. */
export function entryNumberOf(record: Observed, kind: Entry["kind"], label: string): number {
  return record.labelled(kind, label)[0]?.seq ?? unobserved(`the ${kind} "${label}"`);
}

/** The history has exactly `count` events of this kind. */
export function eventCountIs(record: Observed, label: string, kind: string, count: number): Finding {
  const { events, end } = history(record, label);
  return equal(
    `as the number of ${kind}s`,
    { value: events.filter(({ event }) => event.kind === kind).length, at: end },
    count,
  );
}

/** The text that `Chat.note` stored under this label. */
export function noteOf(record: Observed, label: string): string {
  return /note-\w+/.exec(record.labelled("request", label)[0]?.body ?? "")?.[0] ?? unobserved(`the note "${label}"`);
}

function timesIn(record: Observed, label: string, text: string): Seen<number> {
  const { events, end } = history(record, label);
  const found = events.filter(({ event }) => event.kind === "MessageEvent" && JSON.stringify(event).includes(text));
  return { value: found.length, at: end };
}

/** Exactly one message of the history has this text. */
export function hasText(record: Observed, label: string, text: string): Finding {
  const { value, at } = timesIn(record, label, text);
  return value === 1 ? HOLDS : broken(`${text} once in the history "${label}"`, `it ${value} times`, at);
}

/** The proof that a history shows its messages: a message has this text. */
export function showsText(record: Observed, label: string, text: string): Finding {
  return proof(`the message ${text} in the history "${label}"`, timesIn(record, label, text).value > 0);
}

/** No message of the history has the text `absent`, though a message has the text `present`. */
export function lacksText(record: Observed, label: string, texts: { absent: string; present: string }): Finding {
  const { value, at } = timesIn(record, label, texts.absent);
  if (value > 0) return broken(`no ${texts.absent} in the history "${label}"`, `it ${value} times`, at);
  return showsText(record, label, texts.present);
}
