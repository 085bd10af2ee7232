/** `--only` and `--require`, which a run and the judge must read alike. */
import { UsageError } from "./blocked.ts";
import type { RuleStatus } from "./manifest.ts";

/** The ids that match any pattern, or all of them when there is none. */
export function selectScenarios(ids: readonly string[], patterns: readonly string[]): string[] {
  const matchers = patterns.map((pattern) => {
    const parts = pattern.split(/\*+/).map((part) => part.replace(/[^\w]/g, "\\$&"));
    const matcher = new RegExp(`^${parts.join(".*")}$`, "i");
    if (!ids.some((id) => matcher.test(id))) {
      throw new UsageError(`--only ${pattern} matches no scenario. There are: ${ids.join(", ")}`);
    }
    return matcher;
  });
  return ids.filter((id) => matchers.length === 0 || matchers.some((matcher) => matcher.test(id)));
}

/** The roster with these rules made required. Each must belong to a selected scenario, or it would count for nothing. */
export function requireRules(
  roster: Readonly<Record<string, RuleStatus>>,
  required: readonly string[],
  scenarios: readonly string[],
): Record<string, RuleStatus> {
  const selected = Object.keys(roster).filter((id) => scenarios.some((scenario) => id.startsWith(`${scenario}/`)));
  const unknown = required.find((id) => !selected.includes(id));
  if (unknown !== undefined) {
    const proposed = selected.filter((id) => roster[id] === "proposed").join(", ") || "none";
    throw new UsageError(`--require ${unknown} names no rule of the selected scenarios. Proposed there: ${proposed}`);
  }
  return { ...roster, ...Object.fromEntries(required.map((id) => [id, "required" as const])) };
}
