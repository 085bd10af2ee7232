/** Helps an author to find a mistyped label. */
import type { Entry } from "../../evidence-schema/record.ts";

/** A scenario can make hundreds of labels. A typing mistake is among the nearest few. */
const MAX_LISTED = 8;

/** How many characters must be added, removed or replaced to turn one text into the other. */
function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let line = 0; line < from.length; line += 1) {
    const next = [line + 1];
    for (let column = 0; column < to.length; column += 1) {
      const replaced = (row[column] as number) + (from[line] === to[column] ? 0 : 1);
      const removed = (row[column + 1] as number) + 1;
      const added = (next[column] as number) + 1;
      next.push(Math.min(replaced, removed, added));
    }
    row = next;
  }
  return row[to.length] as number;
}

/** Lists the labels for a message. The label that is most like `wanted` comes first. */
export function listNearestFirst(wanted: string, labels: Iterable<string>): string {
  const ranked = [...new Set(labels)]
    .map((label) => ({ label, distance: editDistance(wanted, label) }))
    .sort((a, b) => a.distance - b.distance);
  const listed = ranked.slice(0, MAX_LISTED).map(({ label }) => `"${label}"`);
  if (ranked.length > MAX_LISTED) listed.push(`and ${ranked.length - MAX_LISTED} more`);
  return listed.join(", ") || "none";
}

/**
 * Names the last of the labels that a rule asked for and that no step has.
 * Says nothing if the record was cut short or a neighbour disturbed the scenario: the step may have been still to come.
 */
export function missingLabelHint(asked: readonly string[], entries: readonly Entry[]): string | undefined {
  const hasEnded = entries.some((entry) => entry.kind === "end" && entry.label === "end");
  if (!hasEnded) return undefined;
  const made = new Set(entries.flatMap((entry) => ("label" in entry && entry.kind !== "end" ? entry.label : [])));
  const missing = asked.findLast((label) => label !== "end" && !made.has(label));
  if (missing === undefined) return undefined;
  const labels = listNearestFirst(missing, made);
  return `The scenario ended with no step labelled "${missing}". Its labels, nearest first: ${labels}.`;
}
