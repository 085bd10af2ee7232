/** A table is a rule that is written as requests, each with the exact reply that it must get. */
import {
  all,
  broken,
  clip,
  difference,
  type Edit,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  type Rule,
  rule,
  type Seen,
  type Stage,
  shape,
} from "../../kit/index.ts";
import { Anything } from "../schemas.ts";
import type { Ask, Place } from "./scope.ts";

/** Stands for the scenario's folder in an expected reply. */
export const FOLDER = "<folder>";
const ANY_FOLDER = /\{\{storage\}\}\/workspace\/[0-9a-f]+/g;
const Fields = shape("object", {});

export interface Case {
  readonly ask: Ask;
  /** The default is 200. */
  readonly status?: number;
  /** The whole body, as JSON or as text. */
  readonly json?: unknown;
  readonly text?: string;
  /** Only these fields of the body, where the others are ids or times. */
  readonly fields?: Readonly<Record<string, unknown>>;
  /** Null means that the header is absent. */
  readonly headers?: Readonly<Record<string, string | null>>;
}

/** A table of refusals also has a request that is served, so that a server without the route cannot pass. */
export interface Table extends Omit<Parameters<typeof rule>[0], "check"> {
  /** By their labels, in the order in which they are sent. */
  readonly cases: Readonly<Record<string, Case>>;
}

export async function askAll(stage: Stage, place: Place, tables: readonly Table[]): Promise<void> {
  for (const { cases } of tables) {
    for (const [label, { ask }] of Object.entries(cases)) await stage.request(label, ask(place));
  }
}

/** As `askAll`, for tables that do not depend on each other. On a busy server, this takes far less time. */
export async function askSideBySide(stage: Stage, place: Place, tables: readonly Table[]): Promise<void> {
  await Promise.all(tables.map((table) => askAll(stage, place, [table])));
}

/** As `equal`, but a failure shows the place at which a large value first differs. */
export function same(what: string, { value, at }: Seen<unknown>, expected: unknown): Finding {
  const differs = difference(expected, value);
  if (!differs) return HOLDS;
  return broken(`${what}${differs.path} to be ${differs.expected}`, differs.found, at);
}

function picked(body: object, names: readonly string[]): object {
  return Object.fromEntries(Object.entries(body).filter(([name]) => names.includes(name)));
}

function hasBody(record: Observed, label: string, { json, text, fields }: Case): Finding {
  const { body, seq: at } = record.reply(label);
  const found = body.text.replace(ANY_FOLDER, FOLDER);
  const what = `the reply "${label}"`;
  if (text !== undefined) return same(what, { value: found, at }, text);
  if (json !== undefined) return same(what, record.parse(found, Anything, at), json);
  if (fields === undefined) return HOLDS;
  return same(what, { value: picked(record.parse(found, Fields, at).value, Object.keys(fields)), at }, fields);
}

function hasHeaders(record: Observed, label: string, { headers }: Case): Finding {
  if (headers === undefined) return HOLDS;
  return each(Object.entries(headers), ([name, value]) =>
    equal(`in "${label}" the header ${name}`, record.header(label, name), value),
  );
}

function isAnswered(record: Observed, label: string, expected: Case): Finding {
  const { status, body, seq } = record.reply(label);
  const wanted = expected.status ?? 200;
  if (status !== wanted) return broken(`${wanted} to "${label}"`, `${status} ${clip(body.text)}`, seq);
  return all(hasBody(record, label, expected), hasHeaders(record, label, expected));
}

export function tableRule({ cases, ...definition }: Table): Rule {
  return rule({
    basis: "docs",
    ...definition,
    check: (record) => each(Object.entries(cases), ([label, expected]) => isAnswered(record, label, expected)),
  });
}

/** The edit that gives a reply this body. */
export function replying(label: string, json: unknown): Edit {
  return edit.text(label, JSON.stringify(json));
}
