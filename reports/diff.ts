/** What differs between two runs. */

import { groupBy } from "../behaviour/groups.ts";
import type { Result, Verdict } from "../evidence-schema/verdict.ts";
import { flatten } from "../platform/flatten.ts";
import { clip, count } from "./text.ts";

export interface Side {
  readonly verdict: Verdict;
  /** The effective configuration, if the approval verifies. */
  readonly settings: object | undefined;
}

export interface Difference {
  /** The rules whose result or status differs. Null is a rule that this run did not judge. */
  readonly rules: { id: string; a: RuleSide | null; b: RuleSide | null }[];
  /** Such as `candidate.revision` or `settings.deadlines.wait`. */
  readonly inputs: { what: string; a: unknown; b: unknown }[];
}

interface RuleSide {
  readonly result: Result;
  readonly status: string;
  readonly reason?: string | undefined;
}

/** The keys whose values differ in what `comparable` makes of them. Null stands for a key that one side lacks. */
function differing<T>(
  a: Map<string, T>,
  b: Map<string, T>,
  comparable: (value?: T) => unknown,
): [string, T | null, T | null][] {
  const keys = new Set([...a.keys(), ...b.keys()]);
  const changed = [...keys].filter((key) => comparable(a.get(key)) !== comparable(b.get(key)));
  return changed.map((key) => [key, a.get(key) ?? null, b.get(key) ?? null]);
}

function rulesOf({ verdict }: Side): Map<string, RuleSide> {
  const rules = verdict.scenarios.flatMap((scenario) => scenario.rules);
  return new Map(rules.map(({ id, result, status, reason }) => [id, { result, status, reason }]));
}

function inputsOf({
  verdict: { candidate, source, sandboxed, bundle, configuration },
  settings,
}: Side): Map<string, unknown> {
  return new Map(flatten({ candidate, source, sandboxed, bundle, configuration, settings }));
}

function describeRule(rule?: RuleSide | null): string {
  if (!rule) return "not run";
  return rule.status === "proposed" ? `${rule.result} (proposed)` : rule.result;
}

export function compare(first: Side, second: Side): Difference {
  return {
    rules: differing(rulesOf(first), rulesOf(second), describeRule).map(([id, a, b]) => ({ id, a, b })),
    inputs: differing(inputsOf(first), inputsOf(second), (value) => value).map(([what, a, b]) => ({ what, a, b })),
  };
}

function describeResult({ result, blockers }: Verdict): string {
  return blockers[0] ? `${result} (${blockers[0].code})` : result;
}

/** A brief list has no reasons, and the rules that changed in the same way share a line. */
function briefLines(changed: Difference["rules"]): string[] {
  const byChange = groupBy(changed, ({ a, b }) => `${describeRule(a)} → ${describeRule(b)}`);
  return [...byChange].map(([change, rules]) => `  ${change}: ${rules.map(({ id }) => id).join(", ")}`);
}

function ruleLines(rules: Difference["rules"], isBrief: boolean): string[] {
  const inBoth = rules.filter(({ a, b }) => a && b);
  const lines = [inBoth.length > 0 ? `${count(inBoth.length, "rule")} changed:` : "No rule that both ran has changed."];
  if (isBrief) lines.push(...briefLines(inBoth));
  for (const { id, a, b } of isBrief ? [] : inBoth) {
    lines.push(`  ${id}: ${describeRule(a)} → ${describeRule(b)}`);
    if (a?.reason) lines.push(`    A: ${clip(a.reason, 300)}`);
    if (b?.reason) lines.push(`    B: ${clip(b.reason, 300)}`);
  }
  const onlyInA = rules.filter(({ b }) => !b).length;
  const onlyInB = rules.filter(({ a }) => !a).length;
  if (onlyInA > 0) lines.push(`${count(onlyInA, "rule")} ran only in A.`);
  if (onlyInB > 0) lines.push(`${count(onlyInB, "rule")} ran only in B.`);
  return lines;
}

/** Says why the run's digest of the candidate may not cover the code that ran. Undefined if it does cover that code. */
function whyUnmeasured({ candidate, sandboxed }: Verdict): string | undefined {
  if (!candidate) return "a run has no proof of its candidate";
  if (candidate.kind === "command")
    return "of a --command, assay measures only the text and the files that the text names";
  if (candidate.kind === "url") return "assay cannot measure what a --url serves";
  if (candidate.kind === "venv" && !sandboxed)
    return "with no sandbox, a --venv can load source from outside its folder";
  return undefined;
}

function inputLines(inputs: Difference["inputs"], a: Verdict, b: Verdict): string[] {
  const reason = whyUnmeasured(a) ?? whyUnmeasured(b);
  const unknown = `Whether the server's code differed is not known: ${reason}.`;
  if (inputs.length === 0) {
    if (reason) return ["The bundle and the configuration are the same.", unknown];
    return ["The candidate, the bundle and the configuration are the same."];
  }
  const lines = inputs.map((input) => `  ${input.what}: ${input.a ?? "none"} → ${input.b ?? "none"}`);
  const candidatesDiffer = inputs.some(({ what }) => what.startsWith("candidate"));
  if (reason && !candidatesDiffer) lines.push(unknown);
  return ["What differed:", ...lines];
}

export function differenceAsLines(
  { rules, inputs }: Difference,
  a: Verdict,
  b: Verdict,
  { isBrief } = { isBrief: false },
): string[] {
  return [
    `Verdict: ${describeResult(a)} → ${describeResult(b)}`,
    "",
    ...ruleLines(rules, isBrief),
    "",
    ...inputLines(inputs, a, b),
  ];
}
