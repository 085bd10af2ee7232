/** Writes values as Python literals. This is the only way by which text of the evidence gets into a script. */
import { isObject, type Json } from "../../behaviour/json.ts";

const LINE_LENGTH = 110;
const INDENT = "    ";
/** A unit of up to this length that is repeated to at least `MIN_RUN` characters is written as a product. */
const MAX_UNIT = 40;
const MIN_RUN = 240;

const ESCAPES: Record<string, string> = { "\\": "\\\\", '"': '\\"', "\n": "\\n" };

function escaped(character: string): string {
  const code = (character.codePointAt(0) ?? 0).toString(16);
  return ESCAPES[character] ?? (code.length > 4 ? `\\U${code.padStart(8, "0")}` : `\\u${code.padStart(4, "0")}`);
}

/** Only letters and printable ASCII stand as they are, so that no character can end the string or hide in it. */
function quoted(text: string): string {
  return `"${text.replace(/[^ !#-[\]-~\p{L}]/gu, escaped)}"`;
}

/** How often the unit at this place is repeated, if that makes a long run. */
function runAt(text: string, at: number): { unit: string; times: number } | undefined {
  for (let length = 1; length <= MAX_UNIT; length += 1) {
    const unit = text.slice(at, at + length);
    let times = 1;
    while (unit.length === length && text.startsWith(unit, at + times * length)) times += 1;
    const cutsCharacter = /\p{Cs}/u.test(unit);
    if (times * length >= MIN_RUN && !cutsCharacter) return { unit, times };
  }
  return undefined;
}

function stringLiteral(text: string): string {
  const terms: string[] = [];
  let from = 0;
  for (let at = 0; at + MIN_RUN <= text.length; ) {
    const run = runAt(text, at);
    if (run && at > from) terms.push(quoted(text.slice(from, at)));
    if (run) terms.push(`${quoted(run.unit)} * ${run.times}`);
    at += run ? run.unit.length * run.times : 1;
    if (run) from = at;
  }
  if (from < text.length || terms.length === 0) terms.push(quoted(text.slice(from)));
  return terms.join(" + ");
}

/** On one line if that fits, and otherwise with a line for each item. */
export function bracketed(open: string, items: readonly string[], close: string): string {
  const line = `${open}${items.join(", ")}${close}`;
  if (line.length <= LINE_LENGTH && !line.includes("\n")) return line;
  return [open, ...items.map((item) => `${indented(item)},`), close].join("\n");
}

export function indented(code: string): string {
  return code.replace(/^(?=.)/gm, INDENT);
}

export function literal(value: Json | undefined): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return stringLiteral(value);
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : 'float("inf")';
  if (!isObject(value)) return bracketed("[", value.map(literal), "]");
  const members = Object.entries(value).map(([name, inner]) => `${literal(name)}: ${literal(inner)}`);
  return bracketed("{", members, "}");
}
