/** Finds the wrong cases that name nothing real, and the rules that have none. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Manifest, type RuleSpec, rulesOf, type ScenarioSpec } from "../evidence-schema/manifest.ts";
import { linesWithString, placeOf } from "./mistakes.ts";
import type { Sources } from "./sources.ts";

/** All the source of the reference server. Undefined if the contract has none. */
function referenceSource(root: string): string | undefined {
  const folder = join(root, "reference");
  if (!existsSync(join(folder, "main.ts"))) return undefined;
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.(m?[jt]s|json)$/.test(name),
  );
  return files.map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
}

function hasWord(source: string, word: string): boolean {
  return new RegExp(`(?<![\\w-])${word.replace(/[^\w]/g, "\\$&")}(?![\\w-])`).test(source);
}

/** Why the reference server cannot have this fault. Undefined if it may. */
function whyNoFault(fault: string, { id, realOnly }: ScenarioSpec, reference: string | undefined): string | undefined {
  if (reference === undefined) return "the contract has no reference/main.ts";
  if (realOnly) return `the reference server does not play ${id}`;
  return hasWord(reference, fault) ? undefined : "no file in reference/ has that name in it";
}

function unrealFaults(
  sources: Sources,
  scenario: ScenarioSpec,
  { id, wrongCases }: RuleSpec,
  reference: string | undefined,
): string[] {
  return wrongCases.flatMap((fault) => {
    const why = whyNoFault(fault, scenario, reference);
    const place = linesWithString(sources, fault).join(", ") || placeOf(sources, id);
    const advice = "A wrong case can also be an edit of a good record, a release or a command.";
    return why ? `${place}: ${id} names the fault "${fault}", but ${why}. ${advice}` : [];
  });
}

/** `root` is the contract's folder. Only `assay qualify` finds out whether a release or a command exists. */
export function unrealWrongCases(root: string, sources: Sources, { scenarios, launch }: Manifest): string[] {
  const reference = referenceSource(root);
  const installsReleases = launch.npm !== undefined || launch.python !== undefined;
  return scenarios.flatMap((scenario) =>
    scenario.rules.flatMap((rule) => {
      const mistakes = unrealFaults(sources, scenario, rule, reference);
      if (!installsReleases && rule.otherWrongCases?.some((each) => "release" in each)) {
        mistakes.push(
          `${placeOf(sources, rule.id)}: ${rule.id} names a release, but the launch recipe has neither npm nor python.`,
        );
      }
      return mistakes;
    }),
  );
}

/** Such a rule can be run, but neither qualified nor approved. A rule with a good case has the real record as its wrong case. */
export function rulesWithoutWrongCase(sources: Sources, manifest: Manifest): string[] {
  return rulesOf(manifest)
    .filter(({ wrongCases, otherWrongCases, goodCase }) => wrongCases.length === 0 && !otherWrongCases && !goodCase)
    .map(({ id }) => {
      const field = id.endsWith("/completes") ? "the scenario's stoppedBy" : "its wrongCases";
      const advice = `Before an approval, put an edit, a release, a command or a fault in ${field}.`;
      return `${placeOf(sources, id)}: ${id} has no wrong case, so nothing proves that it can fail. ${advice}`;
    });
}
