/** The places at which two observations of one step differ. */
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "./groups.ts";
import { isObject, type Json, type JsonObject, member } from "./json.ts";

/** `order` is that of two kinds of item in a list, and `sorting` that of the items of one kind. */
export type Aspect = "status" | "field" | "type" | "value" | "count" | "order" | "sorting";

export interface Difference {
  readonly aspect: Aspect;
  /** Such as `body.items[MessageEvent].source`. An item of a list is named by its kind, and never by its number. */
  readonly path: string;
  /** Undefined where a side has no such field. */
  readonly a: Json | undefined;
  readonly b: Json | undefined;
}

/** The members that say what kind of thing an item of a list is. */
const TELLING = ["kind", "type", "role", "key", "name"];

/** The work of comparing the order grows with the square of this. */
const MAX_KINDS_IN_ORDER = 40;

function ownKindOf(item: JsonObject): string[] {
  return TELLING.map((name) => member(item, name)).filter((value) => typeof value === "string");
}

/** An envelope has only a `type`, so the kind of what it wraps is added. */
function kindOf(item: Json): string {
  if (!isObject(item)) return "";
  const own = ownKindOf(item);
  const isEnvelope = own.length === 1 && Object.hasOwn(item, "type");
  const wrapped = isEnvelope ? Object.values(item).filter(isObject).flatMap(ownKindOf) : [];
  return [...own, ...wrapped].join(" ");
}

function typeOf(value: Json): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "list" : typeof value;
}

function hasSameItems(a: readonly Json[], b: readonly Json[]): boolean {
  const sorted = (items: readonly Json[]): string[] => items.map((item) => JSON.stringify(item)).sort();
  return isDeepStrictEqual(sorted(a), sorted(b));
}

function* inItemsOfOneKind(a: Json[], b: Json[], path: string): Generator<Difference> {
  if (isDeepStrictEqual(a, b)) return;
  if (a.length !== b.length) {
    const areScalars = ![...a, ...b].some((item) => typeof item === "object");
    yield areScalars ? { aspect: "value", path, a, b } : { aspect: "count", path, a: a.length, b: b.length };
  } else if (hasSameItems(a, b)) {
    yield { aspect: "sorting", path, a, b };
  } else {
    for (const [index, item] of a.entries()) yield* inValues(item, b[index], path);
  }
}

/** One difference for each two kinds that have changed places, so that a race between two kinds hides no other order. */
function* inOrder(a: string[], b: string[], kinds: string[], path: string): Generator<Difference> {
  if (isDeepStrictEqual(a, b)) return;
  for (const [index, first] of kinds.entries()) {
    for (const second of kinds.slice(index + 1)) {
      const isEither = (kind: string): boolean => kind === first || kind === second;
      const orderOfB = b.filter(isEither);
      const earlier = a.filter(isEither).find((kind, place) => kind !== orderOfB[place]);
      if (earlier === undefined) continue;
      const later = earlier === first ? second : first;
      yield { aspect: "order", path: `${path}[${first}, ${second}]`, a: [earlier, later], b: [later, earlier] };
    }
  }
}

/** Items are paired within their kind, so that one more event does not shift all later events. */
function* inLists(a: Json[], b: Json[], path: string): Generator<Difference> {
  const groupsOfA = groupBy(a, kindOf);
  const groupsOfB = groupBy(b, kindOf);
  const kinds = [...new Set([...groupsOfA.keys(), ...groupsOfB.keys()])].sort();
  for (const kind of kinds) {
    yield* inItemsOfOneKind(groupsOfA.get(kind) ?? [], groupsOfB.get(kind) ?? [], `${path}[${kind}]`);
  }
  const asMany = kinds.filter((kind) => groupsOfA.get(kind)?.length === groupsOfB.get(kind)?.length);
  yield* inOrder(a.map(kindOf), b.map(kindOf), asMany.slice(0, MAX_KINDS_IN_ORDER), path);
}

function* inValues(a: Json | undefined, b: Json | undefined, path: string): Generator<Difference> {
  if (a === undefined || b === undefined) {
    yield { aspect: "field", path, a, b };
  } else if (Array.isArray(a) && Array.isArray(b)) {
    yield* inLists(a, b, path);
  } else if (isObject(a) && isObject(b)) {
    // Things of different kinds have different fields, and only the kind is news.
    const areOfOtherKinds = typeof a.kind === "string" && typeof b.kind === "string" && a.kind !== b.kind;
    for (const name of areOfOtherKinds ? ["kind"] : new Set([...Object.keys(a), ...Object.keys(b)])) {
      yield* inValues(member(a, name), member(b, name), path ? `${path}.${name}` : name);
    }
  } else if (a !== b) {
    yield { aspect: typeOf(a) === typeOf(b) ? "value" : "type", path, a, b };
  }
}

/** A reply with another status has another body too, and only the status is news. */
export function differencesBetween(a: JsonObject, b: JsonObject): Difference[] {
  if (a.status !== b.status) return [{ aspect: "status", path: "status", a: a.status, b: b.status }];
  return [...inValues(a, b, "")];
}
