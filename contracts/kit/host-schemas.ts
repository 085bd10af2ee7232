/** Checks values against a contract's JSON Schemas. No bundle contains this file. */
import { Ajv, type ValidateFunction } from "ajv";
import type { Validate } from "./schema.ts";

/** Keywords of OpenAPI that say nothing about a value. `components` holds the schemas that a `$ref` points at. */
const ANNOTATIONS = ["components", "discriminator", "example", "externalDocs", "xml"];
const EXTENSION = /^x-[\w$:-]+$/i;

/**
 * `format` is only a note, as JSON Schema has it by default.
 * Any other unknown keyword stays an error, since a mistyped keyword would check nothing.
 */
const ajv = new Ajv({ allowUnionTypes: true, validateFormats: false, keywords: ANNOTATIONS });
const allowedExtensions = new Set<string>();
const compiled = new WeakMap<object, ValidateFunction>();

function keysIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => [key, ...keysIn(member)]);
}

/** Ajv takes no pattern for keywords, so each `x-…` keyword is declared by its name. */
function allowExtensionsOf(definition: object): void {
  for (const key of keysIn(definition)) {
    if (!EXTENSION.test(key) || allowedExtensions.has(key)) continue;
    allowedExtensions.add(key);
    ajv.addKeyword(key);
  }
}

function compile(definition: object): ValidateFunction {
  // JSON Schema also takes `true` and `false` as schemas, and those cannot be keys of a WeakMap.
  if (typeof definition !== "object") return ajv.compile(definition);
  const known = compiled.get(definition);
  if (known) return known;
  allowExtensionsOf(definition);
  const conforms = ajv.compile(definition);
  compiled.set(definition, conforms);
  return conforms;
}

export const validate: Validate = (definition, value) => {
  const conforms = compile(definition);
  if (conforms(value)) return undefined;
  const [problem] = conforms.errors ?? [];
  return `${problem?.instancePath || "it"} ${problem?.message}`;
};
