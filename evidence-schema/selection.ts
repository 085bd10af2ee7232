/** `--only` and `--require`, which a run and the judge must read alike. */
import { UsageError } from "./blocked.ts";
import type { RuleStatus } from "./manifest.ts";
import { didYouMean } from "./suggestions.ts";

export function scenarioOfRule(rule: string): string {
  return rule.split("/")[0] as string;
}

/** `*` stands for any text, and case does not matter. */
function matching(ids: readonly string[], pattern: string): string[] {
  const literals = pattern.split(/\*+/).map((part) => part.replace(/[^\w]/g, "\\$&"));
  const matcher = new RegExp(`^${literals.join(".*")}$`, "i");
  return ids.filter((id) => matcher.test(id));
}

/** A rule's id stands for its scenario, and the start of an id, such as the family `WS`, for all that begin so. */
function scenariosNamed(ids: readonly string[], name: string): string[] {
  const pattern = scenarioOfRule(name.trim());
  const exact = matching(ids, pattern);
  const found = exact.length > 0 ? exact : matching(ids, `${pattern}-*`);
  if (found.length > 0) return found;
  throw new UsageError(`--only ${name} matches no scenario. ${didYouMean(pattern, ids)} \`assay rules\` lists all.`);
}

/** The ids that any value of `--only` names, or all ids when there is no value. A value may be a list with commas. */
export function selectScenarios(ids: readonly string[], only: readonly string[]): string[] {
  if (only.length === 0) return [...ids];
  const names = only.flatMap((value) => value.replace(/,\s*$/, "").split(","));
  const selected = new Set(names.flatMap((name) => scenariosNamed(ids, name)));
  return ids.filter((id) => selected.has(id));
}

/** The statuses with these rules made required. Each must belong to a selected scenario, or it would count for nothing. */
export function requireRules(
  statuses: Readonly<Record<string, RuleStatus>>,
  required: readonly string[],
  scenarios: readonly string[],
): Record<string, RuleStatus> {
  for (const id of required) {
    if (!Object.hasOwn(statuses, id))
      throw new UsageError(`--require ${id} names no rule. ${didYouMean(id, Object.keys(statuses))}`);
    if (!scenarios.includes(scenarioOfRule(id)))
      throw new UsageError(
        `--require ${id} names no rule of the selected scenarios. Add --only ${scenarioOfRule(id)}.`,
      );
  }
  return { ...statuses, ...Object.fromEntries(required.map((id) => [id, "required" as const])) };
}
