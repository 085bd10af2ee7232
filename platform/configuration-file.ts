/** Reads the YAML configuration. Each mistake is reported with its line. */
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type * as z from "zod";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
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

function problemsOf(document: Document, issue: z.core.$ZodIssue): Problem[] {
  const at = (path: PropertyKey[], text: string): Problem => ({
    offset: offsetOf(document, path),
    text: `${path.join(".") || "the file"} ${text}`,
  });
  if (issue.code === "unrecognized_keys") {
    const defaults: Record<string, unknown> = Configuration.parse({});
    const known = Object.keys(Object(issue.path[0] ? defaults[String(issue.path[0])] : defaults)).join(", ");
    return issue.keys.map((key) => at([...issue.path, key], `is no setting. There are: ${known}`));
  }
  const node = document.getIn(issue.path, true);
  const found = isScalar(node) && issue.path.length > 0 ? `, but it is ${node.source?.slice(0, 60) || "empty"}` : "";
  const message = issue.message.replace(/^Invalid input: expected (object|record).*/, "must be a map of settings");
  return [at(issue.path, message.replace("Invalid input: expected", "must be") + found)];
}

/** A section whose lines are all commented out is one that sets nothing. So is an empty file. */
function withoutEmptySections(settings: unknown): unknown {
  if (settings === null) return {};
  if (typeof settings !== "object" || Array.isArray(settings)) return settings;
  const isEmpty = (name: string, value: unknown): boolean => value === null && Object.hasOwn(Configuration.shape, name);
  return Object.fromEntries(Object.entries(settings).filter(([name, value]) => !isEmpty(name, value)));
}

/** A variable's value is the text as it was typed, also where YAML sees a number or a boolean, as in `1.10` or `True`. */
function keepVariablesAsTyped(document: Document): void {
  const environment = document.get("environment", true);
  for (const { value } of isMap(environment) ? environment.items : []) {
    if (isScalar(value) && ["number", "boolean"].includes(typeof value.value)) value.value = value.source;
  }
}

function settingsIn(document: Document): { configuration: Configuration } | { problems: Problem[] } {
  const syntax = [...document.errors, ...document.warnings];
  if (syntax.length > 0) return { problems: syntax.map(({ pos, message }) => ({ offset: pos[0], text: message })) };
  keepVariablesAsTyped(document);
  const parsed = Configuration.safeParse(withoutEmptySections(document.toJS()));
  if (parsed.success) return { configuration: parsed.data };
  return { problems: parsed.error.issues.flatMap((issue) => problemsOf(document, issue)) };
}

export async function readConfiguration(path: string): Promise<Configuration> {
  const lineCounter = new LineCounter();
  let problems: Problem[];
  try {
    const document = parseDocument(await readText(path), { lineCounter, prettyErrors: false, logLevel: "error" });
    const found = settingsIn(document);
    if ("configuration" in found) return found.configuration;
    problems = found.problems;
  } catch (error) {
    throw new UsageError(`${path} cannot be read: ${messageOf(error)}`);
  }
  const first = problems.sort((a, b) => a.offset - b.offset).slice(0, 20);
  throw new UsageError(
    first.map(({ offset, text }) => `${path}:${lineCounter.linePos(offset).line}: ${text}`).join("\n"),
  );
}
