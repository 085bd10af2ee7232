/** Reads from the pinned OpenAPI document what each operation takes. */
import api from "../openapi.json" with { type: "json" };

export interface JsonSchema {
  readonly $ref?: string;
  readonly anyOf?: readonly JsonSchema[];
  readonly type?: string;
  readonly format?: string;
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly maxLength?: number;
  readonly items?: JsonSchema;
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly required?: readonly string[];
}

export interface Parameter {
  readonly name: string;
  readonly in: string;
  readonly required?: boolean;
  readonly schema: JsonSchema;
}

export interface Operation {
  /** Such as `GET /api/profiles/{name}`. */
  readonly name: string;
  readonly method: string;
  readonly template: string;
  readonly parameters: readonly Parameter[];
  /** The schema of its JSON body, if it takes one. */
  readonly body: JsonSchema | undefined;
  readonly takesFile: boolean;
}

interface Described {
  readonly parameters?: readonly Parameter[];
  readonly requestBody?: { readonly content: Readonly<Record<string, { readonly schema: JsonSchema }>> };
}

interface Document {
  readonly paths: Readonly<Record<string, Readonly<Record<string, Described>>>>;
  readonly components: { readonly schemas: Readonly<Record<string, JsonSchema>> };
}

const { paths, components } = api as unknown as Document;

export const OPERATIONS: readonly Operation[] = Object.entries(paths).flatMap(([template, item]) =>
  Object.entries(item).map(([lowerCaseMethod, { parameters = [], requestBody }]) => {
    const method = lowerCaseMethod.toUpperCase();
    const body = requestBody?.content["application/json"]?.schema;
    const takesFile = requestBody?.content["multipart/form-data"] !== undefined;
    return { name: `${method} ${template}`, method, template, parameters, body, takesFile };
  }),
);

/** Follows references, and takes the first of several choices that is not null. */
export function resolved(schema: JsonSchema): JsonSchema {
  const shared = schema.$ref && components.schemas[schema.$ref.replace(/.*\//, "")];
  if (shared) return resolved(shared);
  const choice = schema.anyOf?.find(({ type }) => type !== "null");
  return choice ? resolved(choice) : schema;
}
