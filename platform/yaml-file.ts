/** Reads a YAML file of settings. Each mistake is reported with its line. */
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import * as z from "zod";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { readText } from "./inputs.ts";

type Problem = { readonly offset: number; readonly text: string };

/** Where the key at this path stands, or the nearest one above it. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  if (path.length === 0) return document.contents?.range?.[0] ?? 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const pairs = isMap(parent) ? parent.items : [];
  const key = pairs.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key;
  return (isNode(key) ? key.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/** The settings of a section. It has none if the schema is not that of a section. */
function settingsOf(schema: unknown): Record<string, unknown> {
  if (schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional) return settingsOf(schema.unwrap());
  return schema instanceof z.ZodObject ? schema.shape : {};
}

function problemsOf(document: Document, schema: z.ZodType, issue: z.core.$ZodIssue): Problem[] {
  const at = (path: PropertyKey[], text: string): Problem => ({
    offset: offsetOf(document, path),
    text: `${path.join(".") || "the file"} ${text}`,
  });
  if (issue.code === "unrecognized_keys") {
    const section = issue.path.reduce<unknown>((above, name) => settingsOf(above)[String(name)], schema);
    const known = Object.keys(settingsOf(section)).join(", ");
    return issue.keys.map((key) => at([...issue.path, key], `is no setting. There are: ${known}`));
  }
  const node = document.getIn(issue.path, true);
  const found = isScalar(node) && issue.path.length > 0 ? `, but it is ${node.source?.slice(0, 60) || "empty"}` : "";
  const message = issue.message.replace(/^Invalid input: expected (object|record).*/, "must be a map of settings");
  return [at(issue.path, message.replace("Invalid input: expected", "must be") + found)];
}

/** A section whose lines are all commented out is one that sets nothing. So is an empty file. */
function withoutEmptySections(settings: unknown, schema: z.ZodType): unknown {
  if (settings === null) return {};
  if (typeof settings !== "object" || Array.isArray(settings)) return settings;
  const isEmpty = (name: string, value: unknown): boolean => value === null && Object.hasOwn(settingsOf(schema), name);
  return Object.fromEntries(Object.entries(settings).filter(([name, value]) => !isEmpty(name, value)));
}

function settingsIn<T>(document: Document, schema: z.ZodType<T>): { settings: T } | { problems: Problem[] } {
  const syntax = [...document.errors, ...document.warnings];
  if (syntax.length > 0) return { problems: syntax.map(({ pos, message }) => ({ offset: pos[0], text: message })) };
  const parsed = schema.safeParse(withoutEmptySections(document.toJS(), schema));
  if (parsed.success) return { settings: parsed.data };
  return { problems: parsed.error.issues.flatMap((issue) => problemsOf(document, schema, issue)) };
}

/** `prepare` may change the document before it is checked. */
export async function readYaml<T>(
  path: string,
  schema: z.ZodType<T>,
  prepare?: (document: Document) => void,
): Promise<T> {
  const lineCounter = new LineCounter();
  let problems: Problem[];
  try {
    const document = parseDocument(await readText(path), { lineCounter, prettyErrors: false, logLevel: "error" });
    prepare?.(document);
    const found = settingsIn(document, schema);
    if ("settings" in found) return found.settings;
    problems = found.problems;
  } catch (error) {
    throw new UsageError(`${path} cannot be read: ${messageOf(error)}`);
  }
  const first = problems.sort((a, b) => a.offset - b.offset).slice(0, 20);
  throw new UsageError(
    first.map(({ offset, text }) => `${path}:${lineCounter.linePos(offset).line}: ${text}`).join("\n"),
  );
}
