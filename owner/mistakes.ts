/** Mistakes in a contract's source, each with its place. They are a help to its author, and the judge's replay is the guard. */
import { SourceMap } from "node:module";
import { transformSync } from "esbuild";
import { Manifest, rulesOf } from "../evidence-schema/manifest.ts";

/** The contract's own files, by the names that a message shows. */
export type Sources = ReadonlyMap<string, string>;

const OUTSIDE = ["Date", "Math.random", "performance", "setTimeout", "setInterval", "crypto", "fetch"];
const MARK = "$outside$";

/** The compiler marks each use of these globals, so that one in a string or a comment is not taken for one. */
export function clocks(sources: Sources): string[] {
  const define = Object.fromEntries(
    OUTSIDE.flatMap((name) => [name, `globalThis.${name}`].map((use) => [use, MARK + name])),
  );
  return [...sources].flatMap(([file, text]) => {
    const { code, map } = transformSync(text, { loader: "ts", define, sourcemap: true });
    const places = new SourceMap(JSON.parse(map));
    return code.split("\n").flatMap((line, index) =>
      // A date that is given is no clock.
      [...line.matchAll(/\$outside\$(?!Date(?:\.parse|\.UTC|\([^)]))([\w.]+)/g)].map((use) => {
        const place = places.findEntry(index, use.index);
        const at = "originalLine" in place ? `${file}:${place.originalLine + 1}` : file;
        return `${at}: ${use[1]} differs when the judge replays the scenario. Use stage.nonce, and the stage's waits.`;
      }),
    );
  });
}

export function linesWhere(sources: Sources, holds: (line: string) => boolean): string[] {
  return [...sources].flatMap(([file, text]) =>
    text.split("\n").flatMap((line, index) => (holds(line) ? `${file}:${index + 1}` : [])),
  );
}

function linesWith(sources: Sources, word: string): string[] {
  return linesWhere(sources, (line) => ['"', "'", "`"].some((quote) => line.includes(quote + word + quote)));
}

/** Where a scenario's id or a rule's name is written. Several scenarios may have a rule of one name, so its own file comes first. */
function placeOf(sources: Sources, id: string): string {
  const [scenario = "", name] = id.split("/");
  const [scenarios, rules] = [linesWith(sources, scenario), name ? linesWith(sources, name) : []];
  const near = rules.filter((place) => scenarios.some((other) => other.split(":")[0] === place.split(":")[0]));
  return [near, rules, scenarios].find(({ length }) => length > 0)?.join(", ") ?? [...sources.keys()][0] ?? "";
}

function idAt(value: unknown, path: readonly PropertyKey[]): string {
  const [next, ...rest] = path;
  if (typeof value !== "object" || value === null) return "";
  return (next !== undefined && idAt(Reflect.get(value, next), rest)) || String(Reflect.get(value, "id") ?? "");
}

export function flaws(sources: Sources, manifest: unknown): string[] {
  const parsed = Manifest.safeParse(manifest);
  if (!parsed.success) {
    const issues = parsed.error.issues.map(({ path, message }) => {
      const id = idAt(manifest, path) || (/^[A-Z0-9-]+(\/\S+)?(?= )/.exec(message)?.[0] ?? "");
      return { id, text: path.length > 0 ? `${id} ${path.slice(id ? -1 : 0).join(".")}: ${message}`.trim() : message };
    });
    // The rules of a scenario whose id is wrong are wrong only for that.
    const own = issues.filter(({ id }) => !issues.some((other) => id.startsWith(`${other.id}/`)));
    return own.map(({ id, text }) => `${id ? placeOf(sources, id) : [...sources.keys()][0]}: ${text}`);
  }
  const unknown = JSON.stringify(parsed.data.launch).match(
    /\{\{(?!(port|data|storage|(session|storage|provider)-key|provider-url)\}\})[\w-]+\}\}/,
  )?.[0];
  if (unknown)
    return [`${linesWhere(sources, (line) => line.includes(unknown)).join(", ")}: ${unknown} is no placeholder.`];
  return rulesOf(parsed.data).flatMap(({ id, wrongCases }) => {
    const field = id.endsWith("/completes") ? "the scenario's stoppedBy" : "its wrongCases";
    const advice = `Name a fault of the reference server in ${field}.`;
    return wrongCases.length > 0 ? [] : `${placeOf(sources, id)}: ${id} has no wrong case. ${advice}`;
  });
}
