/** A short way to write a schema, from which TypeScript works out the type. */
import { isSchema, type Schema, schema } from "./schema.ts";

interface Primitives {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
  /** Any JSON value. */
  any: unknown;
}

/**
 * A JSON type's name; `[shape]` for a list; an object of shapes, in which a name that ends in `?` is optional;
 * or a schema, such as one from `shape`, `oneOf` or `either`.
 */
export type Shape = keyof Primitives | readonly [Shape] | Schema<unknown> | { readonly [name: string]: Shape };

type Members<S> = { [Name in keyof S as Name extends `${string}?` ? never : Name]: TypeOf<S[Name]> } & {
  [Name in keyof S as Name extends `${infer Plain}?` ? Plain : never]?: TypeOf<S[Name]>;
};

/** The type of the values that a shape or a schema admits, as in `TypeOf<typeof Note>`. */
export type TypeOf<S> = S extends keyof Primitives
  ? Primitives[S]
  : S extends readonly [infer Item]
    ? TypeOf<Item>[]
    : S extends { readonly name: string; readonly definition: object; readonly type?: infer T }
      ? T
      : { -readonly [Name in keyof Members<S>]: Members<S>[Name] };

const JSON_TYPES = ["string", "number", "integer", "boolean", "null"];

function definitionOf(described: Shape): object {
  if (described === "any") return {};
  if (typeof described === "string") {
    if (JSON_TYPES.includes(described)) return { type: described };
    throw new Error(
      `"${described}" is no shape: write ${JSON_TYPES.join(", ")} or any, or oneOf("${described}") for that very text`,
    );
  }
  if (Array.isArray(described)) {
    if (described.length !== 1) throw new Error('the shape of a list has one item, as in ["string"]');
    return { type: "array", items: definitionOf(described[0]) };
  }
  if (isSchema(described)) return described.definition;
  const members = Object.entries(described);
  return {
    type: "object",
    required: members.map(([name]) => name).filter((name) => !name.endsWith("?")),
    properties: Object.fromEntries(members.map(([name, member]) => [name.replace(/\?$/, ""), definitionOf(member)])),
  };
}

/** An object may have members that its shape does not name. */
export function shape<const S extends Shape>(name: string, described: S): Schema<TypeOf<S>> {
  return schema(name, definitionOf(described));
}

/** Admits only these values. */
export function oneOf<const Values extends readonly (string | number | boolean | null)[]>(
  ...values: Values
): Schema<Values[number]> {
  return schema("value", { enum: values });
}

/** Admits what any of these shapes does. */
export function either<const Shapes extends readonly Shape[]>(...shapes: Shapes): Schema<TypeOf<Shapes[number]>> {
  return schema("value", { anyOf: shapes.map(definitionOf) });
}
