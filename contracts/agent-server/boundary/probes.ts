/** Makes an operation's probes. A probe is an ordinary request in which one value is at or past a bound. */
import type { HttpRequest } from "../../kit/index.ts";
import { query } from "../client.ts";
import { SESSION_HEADER } from "../launch.ts";
import { type JsonSchema, type Operation, resolved } from "./document.ts";
import { boundaryValues, mistypedValues, ordinary, type Values } from "./values.ts";

export interface Probe {
  /** Such as `GET /api/git/diff: ref: empty`. */
  readonly label: string;
  readonly request: HttpRequest;
}

/** All that a request is made of. */
interface Input {
  readonly parameters: Values;
  readonly body?: unknown;
}

type Variant = readonly [name: string, input: Input];

/** A boundary value inside one of these fields could point the server at a real provider of models. */
const KEPT_WHOLE = ["llm", "agent", "agent_settings"];
const DEEPEST_FIELD = 2;

/** Variants of a JSON value, by name: first as a whole, and then field by field. */
function variantsOf(path: readonly string[], schema: JsonSchema, value: unknown, known: Values): [string, unknown][] {
  const place = path.join(".") || "body";
  const own = Object.entries({ ...mistypedValues(schema), ...boundaryValues(`field ${place}`, schema, value) });
  const named = own.map(([name, variant]): [string, unknown] => [`${place}: ${name}`, variant]);
  if (path.length === DEEPEST_FIELD || KEPT_WHOLE.includes(place)) return named;
  const members = value as Values;
  const inner = Object.entries(resolved(schema).properties ?? {}).flatMap(([field, fieldSchema]) =>
    variantsOf([...path, field], fieldSchema, members[field] ?? ordinary(field, fieldSchema, known), known).map(
      ([name, variant]): [string, unknown] => [name, { ...members, [field]: variant }],
    ),
  );
  return [...named, ...inner];
}

function requestOf({ method, template, parameters, takesFile }: Operation, input: Input): HttpRequest {
  const given = parameters.filter(({ name }) => name in input.parameters);
  const pairsIn = (place: string): [string, string][] =>
    given.filter((each) => each.in === place).map(({ name }) => [name, String(input.parameters[name])]);
  const path = template.replace(/\{(\w+)\}/g, (_all, name: string) =>
    encodeURIComponent(String(input.parameters[name])),
  );
  // A header cannot carry every character.
  const headers = pairsIn("header").map(([name, value]) => [name, encodeURIComponent(value)]);
  return {
    method,
    path: path + query(Object.fromEntries(pairsIn("query"))),
    headers: { ...SESSION_HEADER, ...Object.fromEntries(headers) },
    ...(takesFile ? { multipart: { file: { filename: "file", content: "" } } } : { json: input.body }),
  };
}

/** The first probe is the ordinary request itself. */
export function probesOf(operation: Operation, known: Values): Probe[] {
  const required = operation.parameters.filter((each) => each.required);
  const parameters = Object.fromEntries(required.map(({ name, schema }) => [name, ordinary(name, schema, known)]));
  const schema = operation.body;
  const body = schema && ordinary(operation.name, schema, known);

  const ofParameters = operation.parameters.flatMap(({ name, schema }) =>
    Object.entries(boundaryValues(`parameter ${name}`, schema, ordinary(name, schema, known))).map(
      ([kind, value]): Variant => [`${name}: ${kind}`, { parameters: { ...parameters, [name]: value }, body }],
    ),
  );
  const bodies = schema ? variantsOf([], schema, body, known) : [];
  const ofBody = bodies.map(([name, variant]): Variant => [name, { parameters, body: variant }]);
  const variants: Variant[] = [["ordinary", { parameters, body }], ...ofParameters, ...ofBody];
  return variants.map(([name, input]) => ({
    label: `${operation.name}: ${name}`,
    request: requestOf(operation, input),
  }));
}
