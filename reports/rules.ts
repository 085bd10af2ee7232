/** A contract's scenarios and rules, as a list and as a page of the manual. */
import type { RuleSpec, ScenarioSpec } from "../evidence-schema/manifest.ts";
import { nameOf } from "../evidence-schema/wrong-cases.ts";
import { count } from "./text.ts";

const BASES = { docs: "the server's docs", protocol: "its protocol notes", safety: "plain safety" } as const;

function nameIn({ id }: RuleSpec): string {
  return id.slice(id.indexOf("/") + 1);
}

/** The first rule of each name among the common rules. */
function commonRulesOf(scenarios: readonly ScenarioSpec[]): RuleSpec[] {
  const common = scenarios.flatMap(({ rules }) => rules.filter((rule) => rule.common));
  return [...new Set(common.map(nameIn))].flatMap((name) => common.find((rule) => nameIn(rule) === name) ?? []);
}

function ownRulesOf({ rules }: ScenarioSpec): RuleSpec[] {
  return rules.filter(({ common }) => !common);
}

/** A sentence that names the common rules which the scenario does not have. Empty if it has them all. */
function exceptionsOf({ rules }: ScenarioSpec, common: readonly RuleSpec[]): string {
  const lacking = common.map(nameIn).filter((name) => !rules.some((rule) => nameIn(rule) === name));
  return lacking.length > 0 ? ` It goes without ${lacking.join(", ")}.` : "";
}

export function rulesAsLines(scenarios: readonly ScenarioSpec[]): string[] {
  const common = commonRulesOf(scenarios);
  const lineOf = (rule: RuleSpec): string => `  ${rule.status.padEnd(8)}  ${nameIn(rule).padEnd(30)}  ${rule.promise}`;
  const own = scenarios.flatMap((scenario) => [
    `${scenario.id}  ${scenario.title}`,
    `  Scope: ${scenario.scope}${exceptionsOf(scenario, common)}`,
    ...ownRulesOf(scenario).map(lineOf),
    "",
  ]);
  return common.length > 0 ? [...own, "Common rules, which each scenario has too", ...common.map(lineOf), ""] : own;
}

function escaped(words: string): string {
  return words.replace(/[|<[]/g, "\\$&");
}

/** An edit says little without its scenario's source, so edits are only counted. */
function wrongCasesOf({ wrongCases, otherWrongCases = [], goodCase }: RuleSpec): string {
  const servers = otherWrongCases.filter((each) => !("edits" in each)).map(nameOf);
  const edits = otherWrongCases.length - servers.length;
  const cases = [...wrongCases, ...servers];
  if (goodCase) cases.push("the real record");
  if (edits > 0) cases.push(count(edits, "edit"));
  return cases.join(", ");
}

function tableOf(rules: readonly RuleSpec[]): string[] {
  const rows = rules.map((rule) => {
    const { status, promise, basis = "safety", severity = "" } = rule;
    const name = `\`${nameIn(rule)}\`${status === "proposed" ? " (proposed)" : ""}`;
    return `| ${name} | ${escaped(promise)} | ${severity} | ${BASES[basis]} | ${escaped(wrongCasesOf(rule))} |`;
  });
  return ["", "| Rule | Promise | Severity | Basis | Wrong cases |", "|---|---|---|---|---|", ...rows];
}

export function rulesAsMarkdown(scenarios: readonly ScenarioSpec[]): string[] {
  const common = commonRulesOf(scenarios);
  const commonSection = ["", "## Common rules", "", "Each scenario has these too, unless its scope says otherwise."];
  return [
    "# Rules",
    "",
    "`assay rules --markdown` writes this page. Each scenario also has the required rule `completes`: every step gets a well-formed answer in time.",
    "The status is what the contract suggests; an approval decides. A wrong case is a `--fault` of the reference server, unless it is a release, a command, an edit or the real record.",
    ...(common.length > 0 ? [...commonSection, ...tableOf(common)] : []),
    ...scenarios.flatMap((scenario) => {
      const { id, title, scope, sandbox } = scenario;
      const notes = `${sandbox ? " It needs the sandbox." : ""}${exceptionsOf(scenario, common)}`;
      const heading = ["", `## ${id}`, "", `${escaped(title)}. Scope: ${escaped(scope)}${notes}`];
      return [...heading, ...tableOf(ownRulesOf(scenario).slice(1))];
    }),
  ];
}
