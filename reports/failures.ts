/** Failures in the order in which people should read them. */
import type { Severity } from "../evidence-schema/manifest.ts";
import type { Result, RuleVerdict, ScenarioVerdict } from "../evidence-schema/verdict.ts";

export const SEVERITIES_WORST_FIRST: readonly (Severity | undefined)[] = [
  "critical",
  "high",
  "medium",
  "low",
  undefined,
];

export function rulesIn({ scenarios }: { readonly scenarios: readonly ScenarioVerdict[] }): RuleVerdict[] {
  return scenarios.flatMap(({ rules }) => rules);
}

/** A failure that counts comes before one that does not, and then the graver comes first. */
function worstFirst(a: RuleVerdict, b: RuleVerdict): number {
  if (a.status !== b.status) return a.status === "required" ? -1 : 1;
  return SEVERITIES_WORST_FIRST.indexOf(a.severity) - SEVERITIES_WORST_FIRST.indexOf(b.severity);
}

export function failuresAmong(rules: readonly RuleVerdict[]): RuleVerdict[] {
  return rules.filter(({ result }) => result === "fail").sort(worstFirst);
}

/** What happened, as well as the rule can say it in one line. */
export function headlineOf({ symptom, promise }: RuleVerdict): string {
  return symptom ?? `Broken promise: ${promise}`;
}

const RESULTS_WORST_FIRST: readonly Result[] = ["fail", "blocked", "pass"];

export function worstScenarioFirst(a: ScenarioVerdict, b: ScenarioVerdict): number {
  if (a.result !== b.result) return RESULTS_WORST_FIRST.indexOf(a.result) - RESULTS_WORST_FIRST.indexOf(b.result);
  // A scenario that passes may still have a proposed rule that does not hold.
  const [worstOfA] = failuresAmong(a.rules);
  const [worstOfB] = failuresAmong(b.rules);
  if (worstOfA && worstOfB) return worstFirst(worstOfA, worstOfB);
  return Number(worstOfB !== undefined) - Number(worstOfA !== undefined);
}
