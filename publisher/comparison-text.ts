/** A comparison with the base, as a check shows it. */
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { changeLine } from "../reports/behaviour.ts";
import { headlineOf } from "../reports/failures.ts";
import { lineList, list, ruleBlock } from "../reports/markdown.ts";
import type { Comparison } from "./comparison.ts";

/** Together with a check's three other lists, these stay within GitHub's limit. */
const BYTES = { regressions: 5000, unjudged: 1000, mended: 2000, behaviour: 7000 } as const;

export function ruleLine(rule: RuleVerdict): string {
  return `${rule.id}${rule.severity ? ` (${rule.severity})` : ""}: ${headlineOf(rule)}`;
}

function behaviourParagraphs({ behaviour }: Comparison, base: string): string[] {
  if (!behaviour) return [`The behaviour could not be compared with that of ${base}.`];
  if (behaviour.length === 0) return [`No behaviour that the run observed differs from that of ${base}.`];
  return [
    ...lineList(`Changes of behaviour against ${base}`, behaviour.map(changeLine), BYTES.behaviour),
    "These changes are for information, and have no part in the result.",
  ];
}

/** `base` names what was compared with, such as "the base". */
export function comparisonParagraphs(comparison: Comparison, base: string): string[] {
  const { regressions, unjudged, mended } = comparison;
  const blocks = regressions.map((rule) => ruleBlock(rule));
  const unjudgedIds = unjudged.map(({ id }) => id);
  return [
    ...list(`Proposed rules that newly fail, against ${base}`, blocks, BYTES.regressions),
    ...lineList("Proposed rules that could no longer be judged", unjudgedIds, BYTES.unjudged),
    ...lineList("Rules that are newly mended", mended.map(ruleLine), BYTES.mended),
    ...behaviourParagraphs(comparison, base),
  ];
}
