import type { Content } from "../../evidence-schema/content.ts";
import { bytesOf } from "./bytes.ts";
import { broken, clip, Settled } from "./finding.ts";
import { flawIn } from "./json.ts";

/** A JSON Schema, and the type of the values that it admits. */
export interface Schema<T> {
  readonly name: string;
  readonly definition: object;
  readonly type?: T;
}

/** An object's shape may have members called `name` and `definition` too, so a schema is known by its origin. */
const schemas = new WeakSet<object>();

export function schema<T>(name: string, definition: object): Schema<T> {
  const made = { name, definition };
  schemas.add(made);
  return made;
}

export function isSchema(value: object): value is Schema<unknown> {
  return schemas.has(value);
}

/** For a body or a frame that is not JSON. */
export const TEXT: Schema<string> = schema("text", { type: "string" });

/** For a body or a frame that may be binary. */
export const BYTES: Schema<Uint8Array> = schema("bytes", {});

/** A definition with this `$schema` is read as OpenAPI 3.1 reads a schema. Any other is JSON Schema, draft 7. */
export const OPENAPI_DIALECT = "https://spec.openapis.org/oas/3.1/dialect/base";

/** The host's validator. Says how a value breaks a JSON Schema, or gives undefined if the value conforms. */
export type Validate = (definition: object, value: unknown) => string | undefined;

/** Parses what the candidate sent at this place in the record. Anything malformed is the candidate's failure. */
export function parse<T>(validate: Validate, { name, definition }: Schema<T>, content: Content, at: number): T {
  const malformed = (found: string): Settled => new Settled(broken(`a well-formed ${name}`, found, at));
  if (definition === BYTES.definition) return bytesOf(content) as T;
  if (content.latin1) throw malformed("bytes that are not UTF-8");
  if (definition === TEXT.definition) return content.text as T;
  let value: unknown;
  try {
    value = JSON.parse(content.text);
  } catch {
    throw malformed(`text that is not JSON: ${clip(content.text)}`);
  }
  const flaw = flawIn(content.text, value);
  if (flaw) throw malformed(flaw);
  const problem = validate(definition, value);
  if (problem !== undefined) throw malformed(`one where ${problem}`);
  return value as T;
}
