/** Compares replies with tables of exact values. */
import {
  broken,
  difference,
  each,
  equal,
  type Finding,
  type Observed,
  proof,
  type Seen,
  unobserved,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { Anything } from "../schemas.ts";

/** The path of a reply's whole body. */
export const BODY = "";

/** A status, or else the values that a successful reply has, by paths such as `config.model`. */
type Expected = number | Readonly<Record<string, unknown>>;

function member(value: unknown, name: string): unknown {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>)[name] : undefined;
}

function fieldOf(record: Observed, label: string, path: string): Seen<unknown> {
  const { value, at } = record.body(label, Anything);
  return { value: path === BODY ? value : path.split(".").reduce(member, value), at };
}

/** A value of one reply, with which to compare another reply. Blocks the rule if the value is missing. */
export function valueIn(record: Observed, label: string, path = BODY): unknown {
  return fieldOf(record, label, path).value ?? unobserved(`${path} in the reply "${label}"`);
}

/** As `equal`, but a failure names the first place at which large values differ. */
function same(what: string, seen: Seen<unknown>, expected: unknown): Finding {
  const differs = difference(expected, seen.value);
  if (!differs) return equal(what, seen, expected);
  return broken(`${what}${differs.path} ${differs.expected}`, differs.found, seen.at);
}

/** The reply under each label is as expected. A table of refusals needs a successful reply too, as its proof. */
export function repliesAre(record: Observed, table: Readonly<Record<string, Expected>>): Finding {
  return each(Object.entries(table), ([label, expected]) => {
    if (typeof expected === "number") return httpStatusIs(record, label, expected);
    return each(Object.entries(expected), ([path, value]) =>
      same(`in "${label}" ${path || "the body"}`, fieldOf(record, label, path), value),
    );
  });
}

/** The field of a successful reply has one of these values. */
export function fieldIsAnyOf(record: Observed, label: string, path: string, ...allowed: unknown[]): Finding {
  return equal(`in "${label}" ${path}`, fieldOf(record, label, path), ...allowed);
}

export function nameOf(item: unknown): string {
  return String(member(item, "name") ?? member(item, "display_name"));
}

/** The names that this family gives begin with "kept". Other families store things on the same server. */
export function isOwn(name: string): boolean {
  return name.startsWith("kept");
}

function ownItems(record: Observed, label: string, path: string): Seen<unknown[]> {
  const { value, at } = fieldOf(record, label, path);
  const items: unknown[] = Array.isArray(value) ? value : [];
  return { value: items.filter((item) => isOwn(nameOf(item))), at };
}

/** The list has exactly these items of this family's, in this order. */
export function listIs(record: Observed, label: string, path: string, items: readonly unknown[]): Finding {
  return same(`in "${label}" the list ${path}`, ownItems(record, label, path), items);
}

/** The list has exactly these names of this family's, in any order. */
export function namesAre(record: Observed, label: string, path: string, names: readonly string[]): Finding {
  const { value, at } = ownItems(record, label, path);
  return equal(`in "${label}" the names`, { value: value.map(nameOf).sort(), at }, [...names].sort());
}

/** The proof that the commands under this label, which lay out files, all ran. */
export function commandsRan(record: Observed, label: string): Finding {
  const hasRun = record.status(label).value === 200 && fieldOf(record, label, "exit_code").value === 0;
  return proof(`the success of the commands "${label}"`, hasRun);
}
