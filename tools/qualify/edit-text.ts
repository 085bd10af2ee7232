/** Applies an edit to the text of one answer. */
import { valuesIn } from "../../contracts/kit/frames.ts";
import type { Content } from "../../evidence-schema/content.ts";
import type { Edit } from "../../evidence-schema/wrong-cases.ts";

export type TextEdit = Extract<Edit, { change: "field" | "remove" | "replace" | "text" }>;
type FieldEdit = Extract<Edit, { change: "field" | "remove" }>;

/** The placeholders whose values the recorders redact. */
const REDACTED = /\{\{(session-key|storage-key|provider-key|provider-url|storage)\}\}/g;

/** The keys of the members that one part of a path names. */
function keysNamed(container: object, part: string): string[] {
  if (part === "*") return Object.keys(container);
  if (!Array.isArray(container)) return [part];
  const index = Number(part) < 0 ? container.length + Number(part) : Number(part);
  return Number.isInteger(index) && index >= 0 && index <= container.length ? [String(index)] : [];
}

function changeMember(container: unknown, [part = "", ...rest]: readonly string[], edit: FieldEdit): void {
  if (typeof container !== "object" || container === null) return;
  // The last key comes first, so that removing an item of a list does not move the others.
  for (const key of keysNamed(container, part).reverse()) {
    if (rest.length > 0) {
      if (Object.hasOwn(container, key)) changeMember(Reflect.get(container, key), rest, edit);
    } else if (edit.change === "field") Reflect.set(container, key, edit.to);
    else if (Array.isArray(container)) container.splice(Number(key), 1);
    else Reflect.deleteProperty(container, key);
  }
}

/** A text that is not JSON, or that lacks the field, stays as it is. */
function withField(text: string, edit: FieldEdit): string {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return text;
  }
  const before = JSON.stringify(value);
  changeMember(value, edit.path.split("."), edit);
  const after = JSON.stringify(value);
  return after === before ? text : after;
}

function editText(text: string, edit: TextEdit): string {
  if (edit.change === "replace") return text.replaceAll(edit.from, () => edit.to);
  return edit.change === "text" ? (edit.to ?? "") : withField(text, edit);
}

/** Only `replace` sees the event's other lines. The other edits change its data. */
function editEvent(event: string, edit: TextEdit): string {
  if (edit.change === "replace") return editText(event, edit);
  const dataLines = valuesIn(event, "data");
  const data = dataLines.join("\n");
  const edited = editText(data, edit);
  if (dataLines.length === 0 || edited === data) return event;
  const otherLines = event.split("\n").filter((line) => valuesIn(line, "data").length === 0);
  return [...otherLines, ...edited.split("\n").map((line) => `data: ${line}`)].join("\n");
}

/** As the recorder would have written it, had the server sent this text with the placeholders' values. */
export function asRecorded(text: string, { latin1 }: Content): Content {
  const cuts = [...text.matchAll(REDACTED)].map(({ index, 1: name = "" }) => ({ name, at: index }));
  return { text, latin1, cuts: cuts.length > 0 ? cuts : undefined };
}

export function editContent(content: Content, edit: TextEdit, isEvent: boolean): Content {
  const text = isEvent ? editEvent(content.text, edit) : editText(content.text, edit);
  return text === content.text ? content : asRecorded(text, content);
}
