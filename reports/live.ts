/** A scenario's result in the progress lines, before the run is sealed. The lines' printer makes them plain text. */
import type { RuleVerdict, ScenarioVerdict } from "../evidence-schema/verdict.ts";
import { failuresAmong } from "./failures.ts";
import { clip, count } from "./text.ts";

const FAILURES_SHOWN = 3;
const TEXT_LENGTH = 60;

function failureLine({ id, status, symptom, expected = "", found = "" }: RuleVerdict): string {
  const name = status === "proposed" ? `${id} (proposed, does not count)` : id;
  const comparison = `expected ${clip(expected, TEXT_LENGTH)}, found ${clip(found, TEXT_LENGTH)}`;
  return `  ✗ ${name}: ${symptom ? `${symptom}: ` : ""}${comparison}`;
}

export function liveLines({ id, result, rules }: ScenarioVerdict): string[] {
  const required = rules.filter(({ status }) => status === "required");
  const failed = failuresAmong(rules);
  const codes = new Set(required.flatMap(({ code }) => code ?? []));
  const why = result === "blocked" ? `: ${[...codes].join(", ")}` : "";
  const unshown = failed.length - FAILURES_SHOWN;
  return [
    `${result.padEnd(7)} ${id} (not yet sealed)${why}`,
    ...failed.slice(0, FAILURES_SHOWN).map(failureLine),
    ...(unshown > 0 ? [`  and ${count(unshown, "more failure")}`] : []),
  ];
}
