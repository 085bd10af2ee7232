/** A sign is a fact of the record that a script can check again. A fault shows if all its signs do. */
import { isDeepStrictEqual } from "node:util";
import { isObject, type Json } from "../../behaviour/json.ts";
import { leavesOf, type Path, pick } from "./paths.ts";
import type { Source } from "./sources.ts";

/** Each `test` is a function of the script, in python/signs.py. `count` is `equals` on a list's length. */
export interface Sign {
  readonly source: Source;
  readonly path: Path;
  readonly test: "equals" | "includes" | "count" | "at_least" | "contains" | "lacks" | "exists" | "is_unsorted";
  readonly value: Json;
}

/** What differs from run to run though the nonces are the same. Python reads this pattern too. */
export const UNSTEADY =
  /[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}|\d{4}-\d\d-\d\dT[\d:.]+|call_\d+_\d+|chatcmpl-\d+|gAAAAA[\w=-]+|\/server(-\d+)?\//g;

function steady(value: Json): Json {
  if (typeof value === "string") return value.replace(UNSTEADY, "<any>");
  if (Array.isArray(value)) return value.map(steady);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, steady(inner)]))
    : value;
}

export function isAlike(a: Json, b: Json): boolean {
  return isDeepStrictEqual(steady(a), steady(b));
}

export function hasText(value: Json, text: string): boolean {
  return JSON.stringify(value).includes(JSON.stringify(text).slice(1, -1));
}

/** For numbers, or for texts such as times. */
export function ascending(items: readonly Json[]): Json[] {
  if (items.every((item) => typeof item === "number")) return items.toSorted((a, b) => a - b);
  return items.toSorted();
}

/** An id tells nothing in another run, and neither does a text with a number that may be a process id or a port. */
export function isTelling({ test, value }: Sign): boolean {
  const isOfText = test === "contains" || test === "lacks";
  if (isOfText) return steady(value) === value && !/(?<![\w-])\d{4,5}\b/.test(String(value));
  const leaves = leavesOf(steady(value));
  return !leaves.every(([, leaf]) => leaf === "<any>");
}

/** What the script would say of a source with this value. */
export function showsIn({ path, test, value: faulty }: Sign, value: Json): boolean {
  const found = pick(value, path);
  const items = Array.isArray(found) ? found : [];
  switch (test) {
    case "equals":
      return isAlike(found, faulty);
    case "includes":
      return isAlike(
        items.filter((item) => [faulty].flat().some((each) => isAlike(item, each))),
        faulty,
      );
    case "count":
      return items.length === faulty;
    case "at_least":
      return items.length >= Number(faulty);
    case "contains":
      return hasText(found, String(faulty));
    case "lacks":
      return !hasText(found, String(faulty));
    case "exists":
      return found !== null;
    case "is_unsorted":
      return !isDeepStrictEqual(items, ascending(items));
  }
}
