/** The values that are sent: an ordinary one for each schema, and those at and past its bounds. */
import { NO_SUCH_ID } from "../client.ts";
import { type JsonSchema, resolved } from "./document.ts";
import { hashOf } from "./hash.ts";

/** Values by their name, which goes into a step's label. */
export type Values = Readonly<Record<string, unknown>>;

/** `known` has the values that a schema cannot tell, by the name of their field or parameter. */
export function ordinary(name: string, unresolved: JsonSchema, known: Values): unknown {
  if (name in known) return known[name];
  const schema = resolved(unresolved);
  if (schema.const !== undefined) return schema.const;
  if (schema.enum) return schema.enum[0];
  switch (schema.type) {
    case "string":
      return schema.format === "uuid" ? NO_SUCH_ID : "ordinary";
    case "integer":
    case "number":
      return schema.minimum ?? 1;
    case "boolean":
      return false;
    case "array":
      return [ordinary("", schema.items ?? {}, known)];
    default: {
      const fields = Object.entries(schema.properties ?? {}).filter(([field]) => schema.required?.includes(field));
      return Object.fromEntries(fields.map(([field, inner]) => [field, ordinary(field, inner, known)]));
    }
  }
}

/** A request may create what it names. So each place has an id of its own, which stays unknown to every other probe. */
function unknownIdAt(place: string): string {
  return `00000000-0000-4000-8000-0001${hashOf(place).toString(16).padStart(8, "0")}`;
}

function texts(place: string, { format, maxLength = 300 }: JsonSchema, ordinaryValue: unknown): Values {
  if (format === "uuid") return { "an unknown id": unknownIdAt(place), "no id": "x" };
  if (format === "date-time") {
    return { "the first time": "0001-01-01T00:00:00+14:00", "the last time": "9999-12-31T23:59:59-14:00" };
  }
  // Each keeps the ordinary value's start, so that a path stays absolute and gets past the first check.
  const start = typeof ordinaryValue === "string" ? ordinaryValue : "";
  return {
    empty: "",
    long: `${start}${"n".repeat(maxLength)}`,
    "a zero byte": `${start}\0`,
    "odd letters": `${start} -東京%*[\n`,
  };
}

function numbers({ minimum = 0, maximum }: JsonSchema): Values {
  const bounded = maximum === undefined ? {} : { "the most": maximum, "too many": maximum + 1 };
  return { "the least": minimum, "too few": minimum - 1, huge: 1e20, ...bounded };
}

/** `place` names the parameter or the field that gets the values. */
export function boundaryValues(place: string, unresolved: JsonSchema, ordinaryValue: unknown): Values {
  const schema = resolved(unresolved);
  if (schema.enum || schema.const !== undefined) return { "an unknown choice": "x" };
  switch (schema.type) {
    case "string":
      return texts(place, schema, ordinaryValue);
    case "integer":
    case "number":
      return numbers(schema);
    case "boolean":
      return { on: true };
    case "array":
      return { "an empty list": [], "a list of null": [null], "a list of a zero byte": ["\0"] };
    default:
      return { "an empty object": {}, "a null member": { kind: null }, "a list member": { kind: [] } };
  }
}

/** Only JSON can carry a value of another type. */
export function mistypedValues(schema: JsonSchema): Values {
  const isText = resolved(schema).type === "string";
  return { null: null, mistyped: isText ? [1] : "x" };
}
