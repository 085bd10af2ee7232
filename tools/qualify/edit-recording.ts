/** Applies a contract's edits to what a good run recorded. */
import { isDeepStrictEqual } from "node:util";
import type { Content } from "../../evidence-schema/content.ts";
import { type Entry, isAction } from "../../evidence-schema/record.ts";
import { describeEdit, Edit } from "../../evidence-schema/wrong-cases.ts";
import { asRecorded, editContent, type TextEdit } from "./edit-text.ts";
import type { Item, Recording } from "./recording.ts";

/** The edit does not fit the record, so it proves nothing. */
export class UnusableEdit extends Error {}

/** The controls whose outcome says what was found. */
const READINGS: readonly Entry["kind"][] = ["read", "knock", "client"];

function labelPattern(label: string): RegExp {
  const literals = label.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s");
}

/** What came of the steps with this label: their answers, a script's model calls, or the visits to a site or a peer. */
function answersUnder(items: Recording, label: string): Item[] {
  const pattern = labelPattern(label);
  const actions = items
    .map(({ entry }) => entry)
    .filter(isAction)
    .filter((action) => pattern.test(action.label));
  const cues = new Set(actions.flatMap((action) => ("cue" in action && action.kind !== "knock" ? action.cue : [])));
  const kindOfStep = new Map(actions.map(({ step, kind }) => [step, kind]));
  return items.filter(({ entry }) => {
    if (isAction(entry)) return false;
    if ("cue" in entry) return cues.has(entry.cue ?? "");
    const kind = "step" in entry ? kindOfStep.get(entry.step) : undefined;
    return kind !== undefined && (entry.kind !== "done" || READINGS.includes(kind));
  });
}

function contentOf({ entry, call }: Item): Content | undefined {
  if (entry.kind === "reply" || entry.kind === "visit") return entry.body;
  if (entry.kind === "frame") return entry.data;
  if (entry.kind === "closed") return entry.reason;
  return entry.kind === "done" ? entry.found : call?.request;
}

/** The head and the end of a connection, and a hang-up on the model, are edited only on request. */
function isEditedByDefault({ kind }: Entry, { change }: Edit): boolean {
  if (change === "status" || change === "header") return kind === "opened" || kind === "reply" || kind === "visit";
  if (kind === "opened") return false;
  return kind !== "closed" && kind !== "broken" && kind !== "model-left";
}

function chosenBy(edit: Edit, items: Recording): Item[] {
  const { kind, contains, index } = edit.which ?? {};
  const fitting = answersUnder(items, edit.label)
    .filter(({ entry }) => (kind ? entry.kind === kind : isEditedByDefault(entry, edit)))
    .filter((item) => contains === undefined || contentOf(item)?.text.includes(contains));
  if (index === undefined) return fitting;
  const one = fitting.at(index);
  return one ? [one] : [];
}

function changeText(item: Item, edit: TextEdit): void {
  const { entry, call, visit } = item;
  const content = contentOf(item);
  if (entry.kind === "done" && edit.change === "text") {
    if (edit.to === null) delete entry.found;
    else if (edit.to !== content?.text) entry.found = asRecorded(edit.to, { text: "" });
    return;
  }
  if (!content) return;
  const edited = editContent(content, edit, entry.kind === "frame" && entry.sse === true);
  if (entry.kind === "reply" || entry.kind === "visit") entry.body = edited;
  if (entry.kind === "frame") entry.data = edited;
  if (entry.kind === "closed") entry.reason = edited;
  if (entry.kind === "done") entry.found = edited;
  if (call) call.request = edited;
  if (visit) visit.body = edited;
}

function changeHeader({ entry, visit }: Item, name: string, to: string | null): void {
  const holder = entry.kind === "reply" || entry.kind === "opened" ? entry : visit;
  if (!holder?.headers) return;
  const text = JSON.stringify({ ...JSON.parse(holder.headers.text), [name.toLowerCase()]: to ?? undefined });
  if (text !== holder.headers.text) holder.headers = asRecorded(text, holder.headers);
}

/** With a status of 300 or more, a socket or a stream is refused, and carries nothing. */
function changeStatus(items: Item[], item: Item, to: number): void {
  const { entry } = item;
  if (entry.kind === "reply" || entry.kind === "opened") entry.status = to;
  if (entry.kind === "closed") entry.code = to;
  if (entry.kind !== "opened" || to < 300) return;
  item.entry = { ...entry, kind: "reply", status: to, headers: entry.headers ?? { text: "{}" }, body: { text: "" } };
  const later = items.slice(items.indexOf(item) + 1);
  const carried = later.filter((each) => "step" in each.entry && each.entry.step === entry.step);
  for (const each of carried) items.splice(items.indexOf(each), 1);
}

/** Puts the item at another place. It gets the time of the entry before that place. */
function moveBefore(items: Item[], item: Item, next: Item): void {
  items.splice(items.indexOf(item), 1);
  const place = items.indexOf(next);
  item.entry.ms = (items[place - 1] ?? item).entry.ms;
  items.splice(place, 0, item);
}

function swapWithNext(items: Item[], item: Item, label: string): void {
  const alike = answersUnder(items, label).filter(({ entry }) => entry.kind === item.entry.kind);
  const following = alike[alike.indexOf(item) + 1];
  if (following) moveBefore(items, following, item);
}

function moveBeforeStep(items: Item[], item: Item, label: string): void {
  const step = items.find(({ entry }) => isAction(entry) && entry.label === label);
  if (step) moveBefore(items, item, step);
}

function change(items: Item[], item: Item, edit: Edit): void {
  switch (edit.change) {
    case "status":
      changeStatus(items, item, edit.to);
      break;
    case "header":
      changeHeader(item, edit.name, edit.to);
      break;
    case "drop":
      items.splice(items.indexOf(item), 1);
      break;
    case "repeat":
      items.splice(items.indexOf(item), 0, structuredClone(item));
      break;
    case "swap":
      swapWithNext(items, item, edit.label);
      break;
    case "move":
      moveBeforeStep(items, item, edit.before);
      break;
    default:
      changeText(item, edit);
  }
}

function withNonces(edit: Edit, nonce: (name: string) => string): Edit {
  const filled = JSON.stringify(edit).replace(/\{\{nonce:([^}]+)\}\}/g, (_placeholder, name: string) => nonce(name));
  return Edit.parse(JSON.parse(filled));
}

/** `nonce` gives what `stage.nonce` gave in the recorded play. Throws `UnusableEdit` at an edit that changes nothing. */
export function editRecording(
  recording: Recording,
  edits: readonly Edit[],
  nonce: (name: string) => string,
): Recording {
  let before = recording;
  for (const written of edits) {
    const edit = withNonces(written, nonce);
    const items = structuredClone([...before]);
    const chosen = chosenBy(edit, items);
    for (const item of chosen) change(items, item, edit);
    if (isDeepStrictEqual(items, before)) {
      const why =
        chosen.length === 0
          ? "no answer in the record fits its label and its choice"
          : "the answers lack what it changes, or have it already";
      throw new UnusableEdit(`This changes nothing, since ${why}: ${describeEdit(written)}.`);
    }
    before = items;
  }
  return before;
}
