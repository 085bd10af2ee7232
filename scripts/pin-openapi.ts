/**
 * Makes the contract's pinned OpenAPI document of what a release serves at `/openapi.json`:
 * `node dist/scripts/pin-openapi.js FILE`. It keeps what a value must be like, and leaves out all prose.
 */
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { built } from "../platform/places.ts";

const Members = z.record(z.string(), z.unknown());
const Document = z.object({ openapi: z.string(), paths: Members, components: z.object({ schemas: Members }) });

const NOTES = ["description", "title", "summary", "examples", "example", "default", "discriminator", "deprecated"];
const OF_AN_OPERATION = ["operationId", "tags", "security"];
const OF_A_FORM = ["openhands_settings", "openhands_settings_section"];

function isLeftOut(keyword: string, value: unknown): boolean {
  // The protocol tells clients to ignore unknown fields, so a later release may add one.
  const forbidsOtherFields = keyword === "additionalProperties" && value === false;
  return (
    forbidsOtherFields || keyword.startsWith("x-") || [...NOTES, ...OF_AN_OPERATION, ...OF_A_FORM].includes(keyword)
  );
}

/** The members of `properties` are the names of fields, which may be any word. */
function trimmed(value: unknown, holdsNames = false): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => trimmed(item));
  const members = Object.entries(value);
  if (holdsNames) return Object.fromEntries(members.map(([name, member]) => [name, trimmed(member)]));
  const kept = members.filter(([keyword, member]) => !isLeftOut(keyword, member));
  // With unknown fields allowed, a value may fit more than one choice.
  const loosened = kept.map(([keyword, member]) => [
    keyword === "oneOf" ? "anyOf" : keyword,
    trimmed(member, keyword === "properties"),
  ]);
  return Object.fromEntries(loosened);
}

/** One line for each member, so that a new release gives a short diff. */
function asLines(members: Record<string, unknown>): string {
  const lines = Object.entries(members).map(([name, value]) => `"${name}": ${JSON.stringify(trimmed(value))}`);
  return `{\n${lines.join(",\n")}\n}`;
}

const { openapi, paths, components } = Document.parse(JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")));

// The server's document is wrong in the following ways. The findings list them, and the pinned document mends them.
function responsesOf(method: string, path: string): Record<string, unknown> {
  const item = Members.parse(paths[path]);
  const operation = z.looseObject({ responses: Members }).parse(item[method]);
  paths[path] = { ...item, [method]: operation };
  return operation.responses;
}

function allowMediaType(method: string, path: string, type: string): void {
  const responses = responsesOf(method, path);
  const { content } = z.object({ content: Members }).parse(responses[200]);
  responses[200] = { content: { ...content, [type]: {} } };
}

// A creation gets 201, and 200 only if the conversation is already there.
const toCreation = responsesOf("post", "/api/conversations");
toCreation[201] ??= toCreation[200];

// These routes serve a file, a secret or a stream under its own media type.
const SERVES_ANY_TYPE = /\/(workspace|workspace\/\{file_path\}|file\/archive|bundle)$/;
for (const path of Object.keys(paths)) if (SERVES_ANY_TYPE.test(path)) allowMediaType("get", path, "*/*");
allowMediaType("get", "/api/settings/secrets/{name}", "text/plain");
allowMediaType("post", "/v1/chat/completions", "text/event-stream");

// A 422 that a route raises by itself has a sentence or an object in place of the list of errors.
const errors = { type: "array", items: { $ref: "#/components/schemas/ValidationError" } };
const detail = { anyOf: [errors, { type: "string" }, { type: "object" }] };
components.schemas.HTTPValidationError = { type: "object", properties: { detail } };

writeFileSync(
  built("../contracts/agent-server/openapi.json"),
  `{"openapi": "${openapi}", "paths": ${asLines(paths)}, "components": {"schemas": ${asLines(components.schemas)}}}\n`,
);
