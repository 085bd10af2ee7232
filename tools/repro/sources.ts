/** A source is one thing that a script can observe: a reply, a file, a connection, a script's model calls or a peer's visits. */
import { isObject, type Json, type JsonObject, jsonOf, jsonOfFrame } from "../../behaviour/json.ts";
import type { Content } from "../../evidence-schema/content.ts";
import { type Action, type Entry, isAction } from "../../evidence-schema/record.ts";
import type { Item, Recording } from "../qualify/recording.ts";

export interface Source {
  /** The action that opens it. */
  readonly action: Entry & Action;
  /** What came of that action. */
  readonly items: readonly Item[];
  /** As the script's own functions give it. */
  readonly value: JsonObject;
  /** The number of the last entry that it covers, if it is not followed to its end. */
  readonly until?: number;
}

/** The names of the lists whose members are items of the recording. */
const LISTS = { frame: "frames", "model-call": "calls", visit: "visits" } as const;

function isListed({ entry }: Item): boolean {
  return Object.hasOwn(LISTS, entry.kind);
}

function memberOf({ entry, call, visit }: Item): Json {
  if (entry.kind === "frame") return jsonOfFrame(entry);
  if (call) return { authorized: call.authorized, request: jsonOf(call.request) };
  const { method = null, path = "", token = false, headers, body } = visit ?? {};
  return { method, path, token, headers: headers ? jsonOf(headers) : null, body: body ? jsonOf(body) : null };
}

function valueOfSource(action: Action, items: readonly Item[]): JsonObject | undefined {
  const members = items.filter(isListed).map(memberOf);
  const answers = items.map(({ entry }) => entry);
  const reply = answers.find((entry) => entry.kind === "reply");
  switch (action.kind) {
    case "request":
      return reply
        ? { status: reply.status, headers: jsonOf(reply.headers), body: jsonOf(reply.body) }
        : { status: null };
    case "read":
      return { text: answers.find((entry) => entry.kind === "done")?.found?.text ?? null };
    case "open":
    case "stream": {
      const status = reply?.status ?? answers.find((entry) => entry.kind === "opened")?.status ?? null;
      return { status, frames: members, close: answers.find((entry) => entry.kind === "closed")?.code ?? null };
    }
    case "script":
      return { calls: members };
    case "peer":
    case "site":
      return { visits: members };
    default:
      return undefined;
  }
}

function isOutcomeOf(action: Action, entry: Entry): boolean {
  if (isAction(entry)) return false;
  if (entry.kind === "model-call" || entry.kind === "visit") return "cue" in action && entry.cue === action.cue;
  return "step" in entry && entry.step === action.step;
}

/** Undefined for an action that opens no source. */
export function sourceOf(action: Entry & Action, recording: Recording): Source | undefined {
  const items = recording.filter(({ entry }) => isOutcomeOf(action, entry));
  const value = valueOfSource(action, items);
  return value && { action, items, value };
}

export function sourcesIn(recording: Recording): Source[] {
  const actions = recording.map(({ entry }) => entry).filter(isAction);
  // A peer that takes the place of another adds to the same visits.
  const isFirstOfCue = (action: Action): boolean =>
    !("cue" in action) || actions.find((other) => "cue" in other && other.cue === action.cue) === action;
  return actions.filter(isFirstOfCue).flatMap((action) => sourceOf(action, recording) ?? []);
}

/** The source as it was when this entry had been written. */
export function sourceUntil({ action, items }: Source, seq: number): Source {
  const earlier = items.filter(({ entry }) => entry.seq <= seq);
  return { action, items: earlier, value: valueOfSource(action, earlier) ?? {}, until: seq };
}

function contentOf(value: Json | undefined, before: Content | undefined): Content {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null);
  const wasCut = new Set(before?.cuts?.map(({ name }) => name));
  const placeholders = [...text.matchAll(/\{\{([a-z-]+)\}\}/g)].map(({ 1: name = "", index: at }) => ({ name, at }));
  return { ...before, text, cuts: placeholders.filter(({ name }) => wasCut.has(name)) };
}

function withMember(item: Item, member: Json): Item {
  const { entry, call, visit } = item;
  if (entry.kind === "frame") {
    const data = contentOf(member, entry.data);
    return { entry: { ...entry, data: entry.sse ? { ...data, text: `data: ${data.text}` } : data } };
  }
  if (!isObject(member)) return item;
  if (call)
    return {
      entry,
      call: { ...call, authorized: member.authorized === true, request: contentOf(member.request, call.request) },
    };
  const sent = { headers: contentOf(member.headers, visit?.headers), body: contentOf(member.body, visit?.body) };
  return { entry, visit: visit && { ...visit, ...sent, path: String(member.path), token: member.token === true } };
}

function withOutcome(item: Item, value: JsonObject): Item {
  const { entry } = item;
  if (entry.kind === "closed") return { entry: { ...entry, code: Number(value.close) } };
  if (entry.kind === "done" && "text" in value) {
    return { entry: { ...entry, found: value.text === null ? undefined : contentOf(value.text, entry.found) } };
  }
  if (entry.kind !== "reply") return item;
  const parts = "body" in value && {
    headers: contentOf(value.headers, entry.headers),
    body: contentOf(value.body, entry.body),
  };
  return { entry: { ...entry, ...parts, status: Number(value.status) } };
}

/** The recording as it would be, had the source had this value. Its lists must be as long as they were. */
export function withValue(recording: Recording, source: Source, value: JsonObject): Recording {
  const listIn = (each: JsonObject): Json[] => Object.values(LISTS).flatMap((name) => each[name] ?? []);
  const before = listIn(source.value);
  const after = listIn(value);
  const changed = new Map<Item, Item>();
  for (const [index, item] of source.items.filter(isListed).entries()) {
    if (after[index] !== before[index]) changed.set(item, withMember(item, after[index] ?? null));
  }
  for (const item of source.items.filter((each) => !isListed(each))) changed.set(item, withOutcome(item, value));
  return recording.map((item) => changed.get(item) ?? item);
}
