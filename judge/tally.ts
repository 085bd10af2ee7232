/** From findings to results. Only required rules count. */
import { ADVICE, type Cause } from "../evidence-schema/blocked.ts";
import type { RuleSpec, RuleStatus, ScenarioSpec } from "../evidence-schema/manifest.ts";
import {
  type Finding,
  type Result,
  type RuleVerdict,
  type ScenarioVerdict,
  type Verdict,
  withAdvice,
} from "../evidence-schema/verdict.ts";
import { outranksFailure } from "./blame.ts";

function ruleVerdict(spec: RuleSpec, status: RuleStatus, finding: Finding): RuleVerdict {
  const { id, promise, race, symptom, severity } = spec;
  const rule = { id, status, promise, race, ...finding };
  if (finding.result === "fail")
    return { ...rule, symptom, severity, reason: `expected ${finding.expected}, got ${finding.found}` };
  return finding.result === "blocked" ? { ...rule, advice: ADVICE[finding.code] } : rule;
}

function resultOf(rules: readonly RuleVerdict[], causes: readonly Cause[]): Result {
  const results = rules.filter(({ status }) => status === "required").map(({ result }) => result);
  if (causes.some(outranksFailure)) return "blocked";
  if (results.includes("fail")) return "fail";
  return causes.length > 0 || results.includes("blocked") ? "blocked" : "pass";
}

export function scenarioVerdict(
  { id, title, scope, rules: specs }: ScenarioSpec,
  statuses: Readonly<Record<string, RuleStatus>>,
  findings: ReadonlyMap<string, Finding>,
  causes: readonly Cause[],
): ScenarioVerdict {
  const rules = specs.map((rule) =>
    ruleVerdict(rule, statuses[rule.id] as RuleStatus, findings.get(rule.id) as Finding),
  );
  return { id, title, scope, result: resultOf(rules, causes), rules };
}

/** Why required rules could not be judged. A missing observation is only named when nothing explains it. */
function unjudged(required: readonly RuleVerdict[]): Cause[] {
  if (required.length === 0) return [{ code: "not-observed", reason: "No required rule was judged." }];
  const causes = required.flatMap(({ id, code, reason }) => (code ? [{ code, reason: `${id}: ${reason}` }] : []));
  const explained = causes.filter(({ code }) => code !== "not-observed");
  const named = explained.length > 0 ? explained : causes;
  return named.filter((cause, index) => named.findIndex(({ code }) => code === cause.code) === index);
}

export function tally(
  scenarios: readonly ScenarioVerdict[],
  causes: readonly Cause[],
): Pick<Verdict, "result" | "blockers"> {
  const required = scenarios.flatMap(({ rules }) => rules).filter(({ status }) => status === "required");
  const result = required.length > 0 ? resultOf(required, causes) : "blocked";
  if (result !== "blocked") return { result, blockers: [] };
  const blockers = causes.length > 0 ? causes : unjudged(required);
  return { result, blockers: blockers.map(withAdvice) };
}
