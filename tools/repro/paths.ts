/** Places in a JSON value. */
import { isObject, type Json, member } from "../../behaviour/json.ts";

/** Stands for every item of a list. */
export const EACH = Symbol("each");
export type Path = readonly (string | number | typeof EACH)[];

export function childrenOf(value: Json): [string | number, Json][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? Object.entries(value) : [];
}

/** Each value that has no children, with its path. */
export function leavesOf(value: Json, path: Path = []): [Path, Json][] {
  const children = childrenOf(value);
  return children.length > 0 ? children.flatMap(([key, inner]) => leavesOf(inner, [...path, key])) : [[path, value]];
}

function allAt(value: Json, [key, ...rest]: Path): Json[] {
  if (key === undefined) return [value];
  let inner: (Json | undefined)[] = [];
  if (Array.isArray(value)) inner = key === EACH ? value : [value[Number(key)]];
  if (isObject(value) && typeof key === "string") inner = [member(value, key)];
  return inner.flatMap((each) => (each === undefined ? [] : allAt(each, rest)));
}

/** As the script's function of this name: what stands at the path, or null. With `EACH`, a list of all that stands there. */
export function pick(value: Json, path: Path): Json {
  const found = allAt(value, path);
  return path.includes(EACH) ? found : (found[0] ?? null);
}

/** A copy in which all that stands at the path is changed. What is not on the path is shared. */
export function changedAt(value: Json, [key, ...rest]: Path, change: (old: Json) => Json): Json {
  if (key === undefined) return change(value);
  const changed = (own: string | number, inner: Json): Json =>
    own === key || key === EACH ? changedAt(inner, rest, change) : inner;
  if (Array.isArray(value)) return value.map((item, index) => changed(index, item));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, changed(name, inner)]));
}

export function describePath(path: Path): string {
  return path
    .map((key) => (typeof key === "string" ? `.${key}` : `[${key === EACH ? "" : key}]`))
    .join("")
    .slice(1);
}
