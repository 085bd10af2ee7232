/** Finds the values that a scenario took from the server's answers, and used in later actions. A script must take its own. */
import type { Json } from "../../behaviour/json.ts";
import type { Step } from "../../behaviour/steps.ts";
import type { Action } from "../../evidence-schema/record.ts";
import { leavesOf, type Path } from "./paths.ts";
import type { Source } from "./sources.ts";

export interface Flow {
  /** Of its placeholder. */
  readonly name: string;
  readonly text: string;
  /** The number of the step whose answer has it, and its place in that answer. */
  readonly step: number;
  readonly path: Path;
  /** Which word of the text at that place it is. Undefined for the whole text. */
  readonly word: number | undefined;
}

type Origin = Omit<Flow, "name"> & { readonly label: string };

const WORD = /[\w-]+/g;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
/** A shorter text, or a shorter word with a digit, comes by chance too. */
const MIN_TEXT = 8;
const MIN_WORD = 3;

/** What an action sends, without the fields that only number it. */
function textsOf(action: Action): string {
  const { scenario: _scenario, label: _label, ...fields } = action;
  return leavesOf(fields as Json)
    .flatMap(([, leaf]) => (typeof leaf === "string" ? leaf : []))
    .join("\n");
}

function originsIn({ action, value }: Source): Origin[] {
  return leavesOf(value).flatMap(([path, leaf]): Origin[] => {
    const place = { step: action.step, label: action.label, path };
    const isNumbering = typeof leaf === "number" && /(^|_)(pid|port)$/.test(String(path.at(-1)));
    if (isNumbering) return [{ ...place, text: String(leaf), word: undefined }];
    const isIncidental = path[0] === "headers" && path[1] !== "set-cookie" && !String(path[1]).startsWith("x-");
    if (typeof leaf !== "string" || isIncidental) return [];
    const words = (leaf.match(WORD) ?? []).map((text, word) => ({ ...place, text, word }));
    const whole = leaf.length >= MIN_TEXT ? [{ ...place, text: leaf, word: undefined }] : [];
    return [...whole, ...words.filter(({ text }) => text.length >= MIN_WORD && /\d/.test(text))];
  });
}

function escapedForPattern(text: string): string {
  return text.replace(/[^\w]/g, "\\$&");
}

/** A short value must be a word of its own, since it may be a part of any number. */
function patternOf(text: string): RegExp {
  const pattern = escapedForPattern(text);
  return new RegExp(text.length < 16 ? `(?<![\\w-])${pattern}(?![\\w-])` : pattern, "g");
}

function formsOf({ text }: Pick<Flow, "text">): [form: string, suffix: string][] {
  return UUID.test(text)
    ? [
        [text, ""],
        [text.replaceAll("-", ""), "-hex"],
      ]
    : [[text, ""]];
}

function isIn(sent: string, origin: Origin): boolean {
  return formsOf(origin).some(([form]) => sent.includes(form) && patternOf(form).test(sent));
}

/** `code` is the contract's. What stands in it is the contract's own, though the server says it too. */
export function flowsIn(steps: readonly Step[], sources: readonly Source[], code: string): Flow[] {
  const wordsOfCode = new Set(code.match(WORD));
  const isContractsOwn = ({ text, path }: Origin): boolean => {
    // A file that holds a number most often holds a process id, which a script must never take from another run.
    if (path[0] === "text" && /^\d+$/.test(text)) return false;
    return /^[\w-]+$/.test(text) ? wordsOfCode.has(text) : code.includes(text);
  };
  const sent = steps.map(({ action }) => textsOf(action));
  const flows = new Map<string, Flow>();
  const seen = new Set<string>();
  for (const { action } of steps) {
    const source = sources.find((each) => each.action === action);
    if (!source || (action.kind !== "request" && action.kind !== "read")) continue;
    // Other actions may be taken while a request waits for its reply.
    const answeredAt = source.items.at(-1)?.entry.seq ?? action.seq;
    const takenBefore = steps.filter((step) => step.action.seq <= answeredAt).length;
    const earlier = sent.slice(0, takenBefore).join("\n");
    const later = sent.slice(takenBefore).join("\n");
    for (const { label, ...origin } of originsIn(source)) {
      if (seen.has(origin.text)) continue;
      seen.add(origin.text);
      const taken = { ...origin, label };
      if (!isIn(later, taken) || isIn(earlier, taken) || isContractsOwn(taken)) continue;
      const base = label
        .replace(/:create$/, "")
        .replace(/[^a-z0-9]+/gi, "-")
        .slice(0, 30);
      const field = String(origin.path.at(-1))
        .replace(/[^a-z0-9]+/gi, "-")
        .slice(0, 30);
      const name = `${base}-${field}`;
      const unique = flows.has(name) ? `${name}-${flows.size}` : name;
      flows.set(unique, { ...origin, name: unique });
    }
  }
  return [...flows.values()];
}

/** The longest value comes first, since it may hold a shorter one. */
export function withPlaceholders(text: string, flows: readonly Flow[]): string {
  let result = text;
  for (const flow of flows.toSorted((a, b) => b.text.length - a.text.length)) {
    for (const [form, suffix] of formsOf(flow)) {
      if (result.includes(form)) result = result.replace(patternOf(form), `{{${flow.name}${suffix}}}`);
    }
  }
  return result;
}

export function isUsedBy({ action }: Step, flow: Flow): boolean {
  return action.step > flow.step && withPlaceholders(textsOf(action), [flow]) !== textsOf(action);
}
