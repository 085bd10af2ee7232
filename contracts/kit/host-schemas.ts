/** Checks values against a contract's JSON Schemas. No bundle contains this file. */
import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import * as z from "zod";
import { fill } from "../../evidence-schema/content.ts";
import { OPENAPI_DIALECT, type Validate } from "./schema.ts";

/** Keywords of OpenAPI that say nothing about a value. `components` holds the schemas that a `$ref` points at. */
const ANNOTATIONS = ["components", "discriminator", "example", "externalDocs", "xml"];
const EXTENSION = /^x-[\w$:-]+$/i;

/** The formats that are checked. Any other format, such as `int64` or `password`, is only a note. */
const FORMATS: Readonly<Record<string, z.ZodType>> = {
  "date-time": z.iso.datetime({ offset: true }),
  date: z.iso.date(),
  uuid: z.guid(),
  // A redacted value stands in the text as its placeholder.
  uri: z
    .string()
    .transform((text) => fill(text, { "provider-url": "http://provider", storage: "/storage" }))
    .pipe(z.url()),
};

/** For a contract's own schemas. An unknown keyword is an error, since a mistyped keyword would check nothing. */
const ajv = new Ajv({ allowUnionTypes: true, keywords: ANNOTATIONS });
/** For the schemas of a pinned OpenAPI document, which a tool wrote. As that dialect has it, `format` is only a note. */
let ajvForOpenApi: Ajv2020 | undefined;
const declaredExtensions = new Set<string>();
const compiled = new WeakMap<object, ValidateFunction>();

function membersIn(value: unknown): [string, unknown][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => [[key, member], ...membersIn(member)] as [string, unknown][]);
}

/** Ajv takes no pattern for keywords or formats, so each `x-…` keyword and each format is declared by its name. */
function declareNamesIn(definition: object): void {
  for (const [key, value] of membersIn(definition)) {
    if (key === "format" && typeof value === "string") {
      const format = Object.hasOwn(FORMATS, value) ? FORMATS[value] : undefined;
      ajv.addFormat(value, format ? (text: string) => format.safeParse(text).success : true);
    } else if (EXTENSION.test(key) && !declaredExtensions.has(key)) {
      declaredExtensions.add(key);
      ajv.addKeyword(key);
    }
  }
}

/** The name under which each document's components are known, so that all its operations share their compiled code. */
const componentIds = new Map<unknown, string>();

function compileOfOpenApi({ components, ...definition }: { components?: unknown }): ValidateFunction {
  // A large document takes far longer to compile than to apply.
  const quickToCompile = { validateSchema: false, meta: false, inlineRefs: false, code: { optimize: false } };
  ajvForOpenApi ??= new Ajv2020({ strict: false, validateFormats: false, ...quickToCompile });
  const id = componentIds.get(components) ?? `assay:document-${componentIds.size}`;
  if (!componentIds.has(components)) ajvForOpenApi.addSchema({ components }, id);
  componentIds.set(components, id);
  return ajvForOpenApi.compile(JSON.parse(JSON.stringify(definition).replaceAll('"$ref":"#', `"$ref":"${id}#`)));
}

function compileAnew(definition: object): ValidateFunction {
  if (Reflect.get(definition, "$schema") === OPENAPI_DIALECT) return compileOfOpenApi(definition);
  declareNamesIn(definition);
  return ajv.compile(definition);
}

function compile(definition: object): ValidateFunction {
  // JSON Schema also takes `true` and `false` as schemas, and those cannot be keys of a WeakMap.
  if (typeof definition !== "object") return ajv.compile(definition);
  const conforms = compiled.get(definition) ?? compileAnew(definition);
  compiled.set(definition, conforms);
  return conforms;
}

export const validate: Validate = (definition, value) => {
  const conforms = compile(definition);
  if (conforms(value)) return undefined;
  // Each choice of an `anyOf` gives an error. The choice that was meant is mostly the one that fits furthest in.
  const depthOf = ({ instancePath }: ErrorObject): number => instancePath.split("/").length;
  const [problem] = (conforms.errors ?? []).toSorted((a, b) => depthOf(b) - depthOf(a));
  return `${problem?.instancePath || "it"} ${problem?.message}`;
};
