/** Gathers the differences that one change of the server has caused, however many steps show it. */
import type { StepDifference } from "./compare.ts";
import type { Aspect } from "./differences.ts";
import { groupBy } from "./groups.ts";
import type { Json } from "./json.ts";

export interface Change {
  readonly aspect: Aspect | "dependency";
  /** Such as `GET /notes/{id}`, `model call`, or a package's name. */
  readonly subject: string;
  readonly path: string;
  /** An example from each side, around the place at which they differ. Null where a side has no such thing. */
  readonly a: string | null;
  readonly b: string | null;
  /** How many steps show the change, and the step that the example is from. A dependency has neither. */
  readonly steps?: number;
  readonly example?: { readonly scenario: string; readonly step: string };
  /** The other subjects that show the change. */
  readonly alsoIn?: readonly string[];
}

const SHOWN_LENGTH = 60;
const CONTEXT_WORDS = 4;

function wordsOf(value: Json | undefined): string[] {
  return JSON.stringify(value)?.match(/[\w.]+|./gsu) ?? [];
}

/** What is left of both values without their common start and end, but for `context` words of each. */
function differingParts({ a, b }: StepDifference, context: number): [string, string] {
  const wordsOfA = wordsOf(a);
  const wordsOfB = wordsOf(b);
  const shorter = Math.min(wordsOfA.length, wordsOfB.length);
  let start = 0;
  while (start < shorter && wordsOfA[start] === wordsOfB[start]) start += 1;
  let end = 0;
  while (start + end < shorter && wordsOfA.at(-1 - end) === wordsOfB.at(-1 - end)) end += 1;
  const partOf = (words: string[]): string => {
    const from = Math.max(start - context, 0);
    const to = words.length - end + context;
    return `${from > 0 ? "…" : ""}${words.slice(from, to).join("")}${to < words.length ? "…" : ""}`;
  };
  return [partOf(wordsOfA), partOf(wordsOfB)];
}

function examplesOf(difference: StepDifference): Pick<Change, "a" | "b"> {
  const parts = differingParts(difference, CONTEXT_WORDS);
  const whole = [difference.a, difference.b].map((value) => JSON.stringify(value));
  const areShort = difference.aspect === "order" || whole.every((text = "") => text.length <= SHOWN_LENGTH);
  const shown = (areShort ? whole : parts).map((text = "") =>
    text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH - 1)}…` : text,
  );
  return { a: shown[0] || null, b: shown[1] || null };
}

/** Of a path, that is the name of the field, or the end of the kind of a list's item. */
function lastWordOf(text: string): string {
  return text.split(/[.[\] ]/).findLast((word) => word !== "") ?? text;
}

/** Differences that have any of these keys in common have one cause. */
function causeKeysOf(difference: StepDifference): string[] {
  const { aspect, subject, path, a, b } = difference;
  const field = `${aspect} ${lastWordOf(path)}`;
  const samePlace = `${aspect} ${subject} ${path}`;
  switch (aspect) {
    case "status":
      return [`${samePlace} ${a} ${b}`];
    case "field":
      return [`${field} ${a === undefined}`];
    case "count":
      return [`${field} ${Number(a) < Number(b)}`];
    case "type":
      return [`${field} ${typeof a} ${typeof b}`];
    case "order":
      // Of each side, the kind that comes first.
      return [a, b].map((side, index) => `order ${index} ${lastWordOf(String(Array.isArray(side) ? side[0] : side))}`);
    case "sorting":
      return [samePlace];
    case "value":
      if (typeof a === "number" || typeof a === "boolean") return [field];
      return [samePlace, `value ${differingParts(difference, 0).join(" ").replaceAll("…", "")}`];
  }
}

function byCause(differences: readonly StepDifference[]): StepDifference[][] {
  /** Each key leads, through other keys, to the one that stands for its cause. */
  const leadsTo = new Map<string, string>();
  const causeOf = (key: string): string => {
    let cause = key;
    for (let next = leadsTo.get(cause); next; next = leadsTo.get(cause)) cause = next;
    if (cause !== key) leadsTo.set(key, cause);
    return cause;
  };
  const keyed = differences.map((difference) => ({ difference, keys: causeKeysOf(difference) }));
  for (const { keys } of keyed) {
    const [first = "", ...others] = keys.map(causeOf);
    for (const other of others) if (other !== first) leadsTo.set(other, first);
  }
  const groups = groupBy(keyed, ({ keys }) => causeOf(keys[0] ?? ""));
  return [...groups.values()].map((group) => group.map(({ difference }) => difference));
}

function changeOf(differences: readonly StepDifference[]): Change {
  // The shortest path is the easiest to read.
  const example = differences.reduce((best, next) => (next.path.length < best.path.length ? next : best));
  const { aspect, subject, path, scenario, step } = example;
  const steps = new Set(differences.map((each) => `${each.scenario} ${each.step}`)).size;
  const alsoIn = [...new Set(differences.map((each) => each.subject))].filter((each) => each !== subject);
  return { aspect, subject, path, ...examplesOf(example), steps, example: { scenario, step }, alsoIn };
}

const ORDER_OF_ASPECTS: readonly Change["aspect"][] = ["status", "field", "type", "count", "order", "sorting", "value"];

/** The changes that can break a client come first. */
export function changesOf(differences: readonly StepDifference[]): Change[] {
  const rankOf = ({ aspect, subject, path }: Change): string =>
    `${ORDER_OF_ASPECTS.indexOf(aspect)} ${subject} ${path}`;
  return byCause(differences)
    .map(changeOf)
    .sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1));
}

type Packages = Readonly<Record<string, string>>;

export function changedDependencies(a: Packages, b: Packages): Change[] {
  const versionsOfA = new Map(Object.entries(a));
  const versionsOfB = new Map(Object.entries(b));
  return [...new Set([...versionsOfA.keys(), ...versionsOfB.keys()])].sort().flatMap((name): Change | [] => {
    const versions = { a: versionsOfA.get(name) ?? null, b: versionsOfB.get(name) ?? null };
    return versions.a === versions.b ? [] : { aspect: "dependency", subject: name, path: "version", ...versions };
  });
}
