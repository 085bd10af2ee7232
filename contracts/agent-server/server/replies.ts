/** Checks of whole replies, for the scenarios of the server's own routes and of its extensions. */
import {
  all,
  broken,
  difference,
  each,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  type Seen,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { Anything } from "../schemas.ts";

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Leaves out the members that `expected` does not name, since a later release may add some. */
function namedIn(expected: unknown, found: unknown): unknown {
  if (Array.isArray(expected) && Array.isArray(found)) return found.map((item, at) => namedIn(expected[at], item));
  if (!isObject(expected) || !isObject(found)) return found;
  return Object.fromEntries(Object.keys(expected).map((name) => [name, namedIn(expected[name], found[name])]));
}

/** The value has each of the expected fields, at any depth, with exactly the expected value. */
export function hasFields(what: string, { value, at }: Seen<unknown>, expected: object): Finding {
  const differs = difference(expected, namedIn(expected, value));
  return differs ? broken(`in ${what} ${differs.path} ${differs.expected}`, differs.found, at) : HOLDS;
}

/** The request with this label was served, with these fields. */
export function replyHas(record: Observed, label: string, expected: object): Finding {
  return hasFields(`the reply to "${label}"`, record.body(label, Anything), expected);
}

/** Each of the requests with these labels got this status. */
export function eachGot(record: Observed, status: number, labels: readonly string[]): Finding {
  return each(labels, (label) => httpStatusIs(record, label, status));
}

/** Null stands for a header that must be absent. */
export function headersAre(record: Observed, label: string, expected: Record<string, string | null>): Finding {
  return each(Object.entries(expected), ([name, value]) =>
    equal(`in the reply to "${label}" the header ${name}`, record.header(label, name), value),
  );
}

/** The request with this label got 200, and exactly this text. */
export function textIs(record: Observed, label: string, text: string): Finding {
  const { body, seq } = record.reply(label);
  return all(httpStatusIs(record, label, 200), equal(`as "${label}" the text`, { value: body.text, at: seq }, text));
}
