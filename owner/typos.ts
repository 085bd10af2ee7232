/** Names in a contract that assay does not know, each with its place and the nearest right names. */
import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { Launch } from "../evidence-schema/launch.ts";
import { didYouMean } from "../evidence-schema/suggestions.ts";
import { entryFile, linesWhere, type Sources } from "./sources.ts";

const PLACEHOLDERS = ["port", "data", "storage", "session-key", "storage-key", "provider-key", "provider-url"];
const ANY_PLACEHOLDER = /\{\{ *[\w-]+ *\}\}/g;

function placesOr(sources: Sources, matches: (line: string) => boolean): string {
  return linesWhere(sources, matches).join(", ") || entryFile(sources);
}

function lettersOf(name: string): string {
  return name.toLowerCase().replace(/[^a-z]/g, "");
}

/** The placeholders that begin like this text, or differ from it in one letter or a swap of two. */
function placeholdersLike(text: string): string[] {
  const typed = lettersOf(text);
  const sorted = (letters: string): string => [...letters].sort().join("");
  return PLACEHOLDERS.filter((name) => {
    const right = lettersOf(name);
    return typed.startsWith(right) || distance(typed, right) <= 1 || sorted(typed) === sorted(right);
  });
}

function inBraces(name: string): string {
  return `{{${name}}}`;
}

function unknownPlaceholders(sources: Sources, texts: readonly string[]): string[] {
  const known = PLACEHOLDERS.map(inBraces);
  const unknown = [...new Set(texts)].filter((text) => !known.includes(text));
  return unknown.map((text) => {
    const alike = placeholdersLike(text).map(inBraces);
    const nearest = didYouMean(text, alike.length > 0 ? alike : known);
    const places = placesOr(sources, (line) => line.includes(text));
    return `${places}: ${text} is no placeholder. ${nearest}`;
  });
}

interface UnknownKey {
  /** Of the object that has the key, as in `launch.npm`. */
  readonly path: string;
  readonly key: string;
  readonly known: readonly string[];
}

function unknownKeysIn(value: unknown, format: z.core.$ZodType, path: string): UnknownKey[] {
  if (typeof value !== "object" || value === null) return [];
  if (format instanceof z.ZodOptional) return unknownKeysIn(value, format.unwrap(), path);
  const members = Object.entries(value);
  if (format instanceof z.ZodRecord) {
    return members.flatMap(([key, member]) => unknownKeysIn(member, format.valueType, `${path}.${key}`));
  }
  if (!(format instanceof z.ZodObject)) return [];
  const known = Object.keys(format.shape);
  return members.flatMap(([key, member]) =>
    known.includes(key) ? unknownKeysIn(member, format.shape[key], `${path}.${key}`) : [{ path, key, known }],
  );
}

function unknownKeys(sources: Sources, launch: unknown): string[] {
  return unknownKeysIn(launch, Launch, "launch").map(({ path, key, known }) => {
    const places = placesOr(sources, (line) => line.includes(`${key}:`) || line.includes(`"${key}":`));
    return `${places}: ${path} has no field ${key}. ${didYouMean(key, known)}`;
  });
}

/** `manifest` is what the contract's code says of itself, and may be malformed. */
function launchIn(manifest: unknown): unknown {
  return z.object({ launch: z.unknown() }).safeParse(manifest).data?.launch;
}

function placeholdersIn(text: string): string[] {
  return text.match(ANY_PLACEHOLDER) ?? [];
}

/** The unknown keys and placeholders of the launch recipe. */
export function typos(sources: Sources, manifest: unknown): string[] {
  const launch = launchIn(manifest);
  return [
    ...unknownKeys(sources, launch),
    ...unknownPlaceholders(sources, placeholdersIn(JSON.stringify(launch ?? {}))),
  ];
}

/** A step may send a template of the server's own language. So outside the recipe only a near miss is named, and never refused. */
export function nearMisses(sources: Sources, manifest: unknown): string[] {
  const inRecipe = placeholdersIn(JSON.stringify(launchIn(manifest) ?? {}));
  const elsewhere = [...sources.values()].flatMap(placeholdersIn).filter((text) => !inRecipe.includes(text));
  return unknownPlaceholders(
    sources,
    elsewhere.filter((text) => placeholdersLike(text).length > 0),
  );
}
