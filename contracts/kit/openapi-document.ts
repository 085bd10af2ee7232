/** Finds what a pinned OpenAPI document, of version 3.0 or 3.1, says of a request's replies. */
import { Routes } from "./routes.ts";
import { OPENAPI_DIALECT, type Schema, schema } from "./schema.ts";

interface Response {
  readonly $ref?: string;
  readonly content?: Readonly<Record<string, { readonly schema?: object }>>;
}

interface Document {
  readonly openapi: string;
  readonly servers?: readonly { readonly url: string }[];
  readonly paths: Readonly<Record<string, Readonly<Record<string, { readonly responses?: Record<string, Response> }>>>>;
  readonly components?: { readonly responses?: Readonly<Record<string, Response>> };
}

export interface Operation {
  /** Such as `GET /notes/{id}`. */
  readonly name: string;
  /** By status, by range such as `4XX`, or under `default`. */
  readonly responses: Readonly<Record<string, Response>>;
}

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/** Version 3.0 has its own words for a null and for an exclusive bound. */
function asVersion31(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(asVersion31);
  const members = new Map(Object.entries(value).map(([name, member]) => [name, asVersion31(member)]));
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (members.get(flag) === true) members.set(flag, members.get(bound));
    if (members.get(flag) === false) members.delete(flag);
  }
  const nullable = members.get("nullable");
  if (typeof nullable === "boolean") members.delete("nullable");
  const converted = Object.fromEntries(members);
  return nullable === true ? { anyOf: [converted, { type: "null" }] } : converted;
}

/** A property that is both `required` and `writeOnly` is required only in a request. */
function asInReplies(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(asInReplies);
  const converted = Object.fromEntries(Object.entries(value).map(([name, member]) => [name, asInReplies(member)]));
  const { required, properties } = converted as {
    required?: unknown;
    properties?: Record<string, { writeOnly?: unknown }>;
  };
  if (!Array.isArray(required)) return converted;
  return { ...converted, required: required.filter((name) => properties?.[name]?.writeOnly !== true) };
}

export class OpenApiDocument {
  private readonly document: Document;
  private readonly operations = new Map<string, Operation>();
  private readonly routes: Routes;
  /** The path that the document's server puts before each of its paths. */
  private readonly basePath: string;
  /** Made at the first use, since only the judge needs it. */
  private componentsInReplies: unknown;
  /** The host compiles a definition once, as long as it is the same object. */
  private readonly schemas = new Map<object, Schema<unknown>>();

  constructor(json: object) {
    const { openapi, paths } = json as Partial<Document>;
    if (!/^3\.[01]\./.test(openapi ?? "") || !paths)
      throw new Error("this is no OpenAPI document of version 3.0 or 3.1");
    this.document = (openapi?.startsWith("3.0") ? asVersion31(json) : json) as Document;
    this.basePath = (this.document.servers?.[0]?.url ?? "").replace(/^\w+:\/\/[^/]*|\/$/g, "");
    for (const [template, item] of Object.entries(this.document.paths)) {
      for (const method of METHODS.filter((each) => item[each])) {
        const name = `${method.toUpperCase()} ${template}`;
        this.operations.set(name, { name, responses: item[method]?.responses ?? {} });
      }
    }
    this.routes = new Routes(this.operationNames);
  }

  get operationNames(): string[] {
    return [...this.operations.keys()];
  }

  /** Undefined if the document has no operation for this request. */
  operationOf(method: string, path: string): Operation | undefined {
    if (!path.startsWith(this.basePath)) return undefined;
    return this.operations.get(this.routes.nameOf(method, path.slice(this.basePath.length)) ?? "");
  }

  /** What the document says of this status, by media type. Undefined if it does not name the status. */
  contentOf({ responses }: Operation, status: number): NonNullable<Response["content"]> | undefined {
    const response = responses[status] ?? responses[`${Math.floor(status / 100)}XX`] ?? responses.default;
    if (!response) return undefined;
    const sharedName = response.$ref?.split("/").at(-1);
    const resolved = sharedName === undefined ? response : this.document.components?.responses?.[sharedName];
    if (!resolved) throw new Error(`the OpenAPI document has no ${response.$ref}`);
    return resolved.content ?? {};
  }

  /** `definition` is a schema inside the document. */
  schemaOf(name: string, definition: object): Schema<unknown> {
    const known = this.schemas.get(definition);
    if (known) return known;
    const components = this.componentsInReplies ?? asInReplies(this.document.components);
    this.componentsInReplies = components;
    const made = schema(name, { $schema: OPENAPI_DIALECT, allOf: [asInReplies(definition)], components });
    this.schemas.set(definition, made);
    return made;
  }
}
