/** What differs between two runs. */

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

function differing<T>(
  a: Map<string, T>,
  b: Map<string, T>,
  gist: (value?: T) => unknown,
): [string, T | null, T | null][] {
  const keys = [...new Set([...a.keys(), ...b.keys()])].filter((key) => gist(a.get(key)) !== gist(b.get(key)));
  return keys.map((key) => [key, a.get(key) ?? null, b.get(key) ?? null]);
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

function word(rule?: RuleSide | null): string {
  return rule ? `${rule.result}${rule.status === "proposed" ? " (proposed)" : ""}` : "not run";
}

export function compare(first: Side, second: Side): Difference {
  return {
    rules: differing(rulesOf(first), rulesOf(second), word).map(([id, a, b]) => ({ id, a, b })),
    inputs: differing(inputsOf(first), inputsOf(second), (value) => value).map(([what, a, b]) => ({ what, a, b })),
  };
}

export function differenceAsLines({ rules, inputs }: Difference, a: Verdict, b: Verdict): string[] {
  const both = rules.filter((rule) => rule.a && rule.b);
  const alone = (side: "a" | "b"): string[] => {
    const { length } = rules.filter((rule) => rule[side] && !both.includes(rule));
    return length > 0 ? [`${count(length, "rule")} ran only in ${side.toUpperCase()}.`] : [];
  };
  const reasons = (rule: (typeof rules)[number]): string[] =>
    (["a", "b"] as const).flatMap((side) => {
      const reason = rule[side]?.reason;
      return reason ? [`    ${side.toUpperCase()}: ${clip(reason, 300)}`] : [];
    });
  const result = ({ result: own, blockers }: Verdict): string => `${own}${blockers[0] ? ` (${blockers[0].code})` : ""}`;
  return [
    `Verdict: ${result(a)} → ${result(b)}`,
    "",
    both.length > 0 ? `${count(both.length, "rule")} changed:` : "No rule that both ran has changed.",
    ...both.flatMap((rule) => [`  ${rule.id}: ${word(rule.a)} → ${word(rule.b)}`, ...reasons(rule)]),
    ...alone("a"),
    ...alone("b"),
    "",
    inputs.length > 0 ? "What differed:" : "The candidate, the bundle and the configuration are the same.",
    ...inputs.map((input) => `  ${input.what}: ${input.a ?? "none"} → ${input.b ?? "none"}`),
  ];
}
