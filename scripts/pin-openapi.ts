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

// A creation gets 201, and 200 only if the conversation is already there. The server's document names only 200.
const Creation = z.looseObject({ post: z.looseObject({ responses: Members }) });
const creation = Creation.parse(paths["/api/conversations"]);
creation.post.responses[201] ??= creation.post.responses[200];
paths["/api/conversations"] = creation;

writeFileSync(
  built("../contracts/agent-server/openapi.json"),
  `{"openapi": "${openapi}", "paths": ${asLines(paths)}, "components": {"schemas": ${asLines(components.schemas)}}}\n`,
);
