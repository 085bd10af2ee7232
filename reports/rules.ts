/** A contract's scenarios and rules, as a list and as a page of the manual. */
import type { ScenarioSpec } from "../evidence-schema/manifest.ts";
import { nameOf } from "../evidence-schema/wrong-cases.ts";

const BASES = { docs: "the server's docs", protocol: "its protocol notes", safety: "plain safety" } as const;

export function rulesAsLines(scenarios: readonly ScenarioSpec[]): string[] {
  return scenarios.flatMap(({ id, title, scope, rules }) => [
    `${id}  ${title}`,
    `  Scope: ${scope}`,
    ...rules.map((rule) => `  ${rule.status.padEnd(8)}  ${rule.id.slice(id.length + 1).padEnd(30)}  ${rule.promise}`),
    "",
  ]);
}

export function rulesAsMarkdown(scenarios: readonly ScenarioSpec[]): string[] {
  const escaped = (words: string): string => words.replace(/[|<[]/g, "\\$&");
  return [
    "# Rules",
    "",
    "`assay rules --markdown` writes this page. Each scenario also has the required rule `completes`: every step gets a well-formed answer in time.",
    "The status is what the contract suggests; an approval decides. A wrong case is a `--fault` of the reference server, unless it names a release, a command or an edit.",
    ...scenarios.flatMap(({ id, title, scope, sandbox, rules }) => [
      "",
      `## ${id}`,
      "",
      `${escaped(title)}. Scope: ${escaped(scope)}${sandbox ? " It needs the sandbox." : ""}`,
      "",
      "| Rule | Promise | Basis | Wrong cases |",
      "|---|---|---|---|",
      ...rules.slice(1).map(({ id: rule, status, promise, basis = "safety", wrongCases, otherWrongCases = [] }) => {
        const cases = [...wrongCases, ...otherWrongCases.map(nameOf)];
        const name = `\`${rule.slice(id.length + 1)}\`${status === "proposed" ? " (proposed)" : ""}`;
        return `| ${name} | ${escaped(promise)} | ${BASES[basis]} | ${escaped(cases.join(", "))} |`;
      }),
    ]),
  ];
}
