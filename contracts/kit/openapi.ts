/** The rule that holds every reply of a scenario against a pinned OpenAPI document. */
import type { Entry } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { edit } from "./edit.ts";
import { all, broken, HOLDS, proof } from "./finding.ts";
import { headersOf } from "./headers.ts";
import type { Observed } from "./observed.ts";
import { OpenApiDocument, type Operation } from "./openapi-document.ts";
import { type Rule, rule } from "./scenario.ts";

export interface OpenApiOptions extends Partial<Pick<Rule, "name" | "status" | "wrongCases" | "goodCase" | "common">> {
  /** Operations that the rule leaves out, such as `GET /notes/{id}`: those with a known fault, say. */
  readonly except?: readonly string[];
}

interface Exchange {
  readonly operation: Operation;
  readonly method: string;
  /** Of a stream, only the head. */
  readonly reply: Extract<Entry, { kind: "reply" | "opened" }>;
}

/** Rules of the same document share it, so that the host compiles each of its schemas once. */
const documents = new Map<object, OpenApiDocument>();

function documentOf(json: object): OpenApiDocument {
  const document = documents.get(json) ?? new OpenApiDocument(json);
  documents.set(json, document);
  return document;
}

function exchangesIn({ entries }: Observed, document: OpenApiDocument): Exchange[] {
  const requests = new Map(
    entries.flatMap((entry) =>
      entry.kind === "request" || entry.kind === "stream" ? [[entry.step, entry] as const] : [],
    ),
  );
  return entries.flatMap((reply) => {
    if (reply.kind !== "reply" && reply.kind !== "opened") return [];
    const request = requests.get(reply.step);
    const operation = request && document.operationOf(request.method, request.path);
    return operation ? [{ operation, method: request.method, reply }] : [];
  });
}

function mediaTypeOf(contentType: string): string {
  return contentType.replace(/;.*/, "").trim().toLowerCase();
}

function checkExchange(record: Observed, document: OpenApiDocument, { operation, method, reply }: Exchange): Finding {
  const { status = 0, seq } = reply;
  const content = document.contentOf(operation, status);
  if (!content) {
    // A document must name each status of success. It need not name each error or redirect.
    const documented = Object.keys(operation.responses).join(", ");
    return status < 300 ? broken(`a documented status to ${operation.name}: ${documented}`, `${status}`, seq) : HOLDS;
  }
  const types = Object.keys(content);
  if (types.length === 0 || method === "HEAD") return HOLDS;

  const found = mediaTypeOf(headersOf(reply).get("content-type") ?? "none");
  const [type] = [found, found.replace(/\/.*/, "/*"), "*/*"].flatMap((fit) =>
    types.filter((each) => mediaTypeOf(each) === fit),
  );
  if (type === undefined) return broken(`the content type ${types.join(" or ")} from ${operation.name}`, found, seq);
  const definition = content[type]?.schema;
  const isJson = /[/+]json$/.test(found);
  // A body that breaks the schema ends the rule with its failure.
  if (definition && isJson && reply.kind === "reply")
    record.parse(reply.body, document.schemaOf(`reply to ${operation.name}`, definition), seq);
  return HOLDS;
}

/** Give it to `contract` in `rules`, so that every scenario gets it. `json` is the document, as imported. */
export function matchesOpenApi(json: object, { except = [], ...fields }: OpenApiOptions = {}): Rule {
  const document = documentOf(json);
  const butFor = except.length > 0 ? `, but for ${except.join(", ")}` : "";
  return rule({
    name: "matches-openapi",
    promise: `Each reply has a status, a content type and a body that the pinned OpenAPI document allows${butFor}`,
    symptom: "A reply was not as the OpenAPI document describes it, so a generated client may fail on that reply",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.header("*", "content-type", "undocumented/type")],
    ...fields,
    check(record) {
      const exchanges = exchangesIn(record, document).filter(({ operation }) => !except.includes(operation.name));
      const checks = exchanges.map((exchange) => () => checkExchange(record, document, exchange));
      // An error that the document does not name is not checked, so a server that gives only such errors has shown nothing.
      const wasAnyChecked = exchanges.some(({ operation, reply }) => document.contentOf(operation, reply.status ?? 0));
      return all(HOLDS, ...checks, proof("a reply with a status that the OpenAPI document names", wasAnyChecked));
    },
  });
}

/** The names of a document's operations, for a contract's `surface`. */
export function operationsOf(json: object): string[] {
  return documentOf(json).operationNames;
}
