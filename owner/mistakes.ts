/**
 * Mistakes in a contract's source, each with its place.
 * These checks only help the author: the judge's replay is the guard.
 */
import type * as z from "zod";
import { Manifest } from "../evidence-schema/manifest.ts";
import { compileMarked, entryFile, linesWhere, type Sources } from "./sources.ts";

/** Globals that give another result each time that a scenario is played. */
const UNREPEATABLE = ["Date", "Math.random", "performance", "setTimeout", "setInterval", "crypto", "fetch"];
const MARK = "$unrepeatable$";
/** `Date.parse`, `Date.UTC` and a `Date` with an argument read no clock. */
const MARKED_USE = /\$unrepeatable\$(?!Date(?:\.parse|\.UTC|\([^)]))([\w.]+)/g;

/** Each use of a clock, a timer, a random number or the network. */
export function unrepeatableUses(sources: Sources): string[] {
  const define: Record<string, string> = {};
  for (const name of UNREPEATABLE) {
    define[name] = MARK + name;
    define[`globalThis.${name}`] = MARK + name;
  }
  const advice = "Use stage.nonce, and the stage's waits.";
  return compileMarked(sources, { define }).flatMap(({ code, placeOf }) =>
    [...code.matchAll(MARKED_USE)].map(
      (use) => `${placeOf(use.index)}: ${use[1]} differs when the judge replays the scenario. ${advice}`,
    ),
  );
}

export function linesWithString(sources: Sources, text: string): string[] {
  return linesWhere(sources, (line) => ['"', "'", "`"].some((quote) => line.includes(quote + text + quote)));
}

/**
 * Where a scenario's id or a rule's name is written.
 * Several scenarios may have a rule of one name, so the scenario's own file is preferred.
 */
export function placeOf(sources: Sources, id: string): string {
  const [scenario = "", ruleName] = id.split("/");
  const scenarioPlaces = linesWithString(sources, scenario);
  const rulePlaces = ruleName ? linesWithString(sources, ruleName) : [];
  const fileOf = (place: string): string | undefined => place.split(":")[0];
  const scenarioFiles = scenarioPlaces.map(fileOf);
  const besideScenario = rulePlaces.filter((place) => scenarioFiles.includes(fileOf(place)));
  const best = [besideScenario, rulePlaces, scenarioPlaces].find((places) => places.length > 0);
  return best?.join(", ") ?? entryFile(sources);
}

/** The `id` of the innermost object on this path that has an `id`. Empty if there is no such object. */
function innermostId(value: unknown, path: readonly PropertyKey[]): string {
  if (typeof value !== "object" || value === null) return "";
  const [key, ...rest] = path;
  const innerId = key === undefined ? "" : innermostId(Reflect.get(value, key), rest);
  return innerId || String(Reflect.get(value, "id") ?? "");
}

/** A problem with the manifest. `id` is the scenario or rule that has the problem, or empty. */
interface Problem {
  readonly id: string;
  readonly text: string;
}

function problemOf(manifest: unknown, issue: z.core.$ZodIssue): Problem {
  const { path, message } = issue;
  if (path.length === 0) return { id: issue.code === "custom" ? String(issue.params?.id ?? "") : "", text: message };
  const id = innermostId(manifest, path);
  const field = id ? `${id} ${String(path.findLast((key) => typeof key === "string"))}` : path.join(".");
  // For a malformed key of a record, zod's own message does not say what is wrong.
  const problem = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? message) : message;
  return { id, text: `${field}: ${problem}` };
}

function malformedFields(sources: Sources, manifest: unknown, error: z.ZodError): string[] {
  const problems = error.issues.map((issue) => problemOf(manifest, issue));
  // A rule's id begins with its scenario's id, so a malformed scenario id would be reported again for each rule.
  const repeatsItsScenario = ({ id }: Problem): boolean => problems.some((other) => id.startsWith(`${other.id}/`));
  return problems
    .filter((problem) => !repeatsItsScenario(problem))
    .map(({ id, text }) => `${id ? placeOf(sources, id) : entryFile(sources)}: ${text}`);
}

/** `manifest` is what the contract's code says of itself. */
export function manifestMistakes(sources: Sources, manifest: unknown): string[] {
  const { error } = Manifest.safeParse(manifest);
  return error ? malformedFields(sources, manifest, error) : [];
}

/** A server that has a peer's address from its start calls that peer for every scenario that it serves. */
export function sharedPeers(sources: Sources, { launch, scenarios }: Manifest): string[] {
  const usersByName = new Map<string, string[]>();
  for (const { id, profile = "" } of scenarios) {
    const settings = JSON.stringify([launch.environment, launch.files, launch.profiles?.[profile]]);
    const names = new Set(settings.match(/(?<=\{\{provider-url\}\}\/sites\/)[\w.-]+/g));
    for (const name of names) usersByName.set(name, [...(usersByName.get(name) ?? []), id]);
  }
  return [...usersByName]
    .filter(([, users]) => users.length > 1)
    .map(([name, [first, second]]) => {
      const place = linesWhere(sources, (line) => line.includes(`/sites/${name}`)).join(", ") || entryFile(sources);
      const advice = "Give each scenario that needs such a peer a profile and a name of its own.";
      return `${place}: the servers of both ${first} and ${second} would call the peer ${name}. ${advice}`;
    });
}
