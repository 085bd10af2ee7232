/** The checks that the families HOOK, MCP and PLUGIN share. */
import {
  all,
  broken,
  difference,
  type Edit,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type ModelRequest,
  type Observed,
  proof,
  type Seen,
  unobserved,
} from "../../kit/index.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { cueOf } from "../history.ts";
import { Anything } from "../schemas.ts";

/** In an expected value, these stand for a folder from `workspaceOf` and for a peer's address, which differ in each run. */
export const FOLDER = "FOLDER";
export const PEER = "PEER";

function withFixedPlaces(text: string): string {
  return text.replace(/\{\{storage\}\}\/workspace\/\w+/g, FOLDER).replace(/\{\{provider-url\}\}\/sites\/\w+/g, PEER);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Leaves out the members that `expected` does not name, since a later release may add some. Lists keep every item. */
function namedPart(found: unknown, expected: unknown): unknown {
  if (typeof found === "string") return withFixedPlaces(found);
  if (Array.isArray(found) && Array.isArray(expected)) {
    return found.map((item, index) => namedPart(item, expected[index]));
  }
  if (!isObject(found) || !isObject(expected)) return found;
  return Object.fromEntries(Object.keys(expected).map((name) => [name, namedPart(found[name], expected[name])]));
}

/** The value has exactly the expected value in each member that is named. Null also stands for an absent member. */
export function fits(what: string, { value, at }: Seen<unknown>, expected: unknown): Finding {
  const differs = difference(expected, namedPart(value, expected));
  return differs ? broken(`in ${what}${differs.path} ${differs.expected}`, differs.found, at) : HOLDS;
}

export function replyFits(record: Observed, label: string, expected: unknown): Finding {
  return fits(`the reply "${label}"`, record.body(label, Anything), expected);
}

/** `expected` has what each reply must fit, by its label. */
export function repliesFit(record: Observed, expected: Readonly<Record<string, unknown>>): Finding {
  return each(Object.entries(expected), ([label, body]) => replyFits(record, label, body));
}

/** A good request to the route, with a text that its reply has. */
export type Served = readonly [label: string, text: string];

/** Each request got the status that `statuses` has under its label, on a route that serves a good request. */
export function refusalsAre(record: Observed, statuses: Readonly<Record<string, number>>, served: Served): Finding {
  return all(
    each(Object.entries(statuses), ([label, status]) => httpStatusIs(record, label, status)),
    () => proof(`a good reply to "${served[0]}"`, wasServed(record, ...served)),
  );
}

/** The requests to the model for the script with this label. */
export function requestsOf(record: Observed, turn: string): Seen<ModelRequest>[] {
  const cue = cueOf(record, turn);
  return record.modelCalls().flatMap((call) => (call.value.cue === cue ? record.modelRequest(call) : []));
}

export function lastRequestOf(record: Observed, turn: string): Seen<ModelRequest> {
  return requestsOf(record, turn).at(-1) ?? unobserved(`a model call for "${turn}"`);
}

/** A text that a hook, a skill or a tool hands to the server, and that a rule can find in a request to the model. */
export function mark(name: string): string {
  return `[text of ${name}]`;
}

/** The names of the marks in the turn's last request to the model, sorted. */
export function marksOf(record: Observed, turn: string): Seen<string[]> {
  const { value, at } = lastRequestOf(record, turn);
  const names = JSON.stringify(value).match(/(?<=\[text of )[\w -]+(?=\])/g) ?? [];
  return { value: [...new Set(names)].sort(), at };
}

/** Of the marks `among`, the model got exactly those that are `expected`. */
export function modelGot(record: Observed, turn: string, expected: string[], among = expected): Finding {
  const { value, at } = marksOf(record, turn);
  const found = value.filter((name) => among.includes(name));
  return equal(`in the model call "${turn}" the texts of`, { value: found, at }, [...expected].sort());
}

/** An edit after which the model got the mark `to` in place of the mark `from`. */
export function modelGets(turn: string, from: string, to = "something else"): Edit {
  return edit.replace(turn, mark(from), mark(to), { kind: "model-call" });
}

/** The form in which a configuration names a secret or a variable. */
export function reference(name: string): string {
  return `\${${name}}`;
}
