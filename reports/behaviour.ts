/** Changes of behaviour, each on one line. */
import type { Change } from "../behaviour/changes.ts";
import { clip, count } from "./text.ts";

function whatChanged({ aspect, path, a, b }: Change): string {
  const place = clip(path, 100);
  switch (aspect) {
    case "field":
      return a === null ? `has a new field ${place}: ${b}` : `no longer has the field ${place}: ${a}`;
    case "count":
      return `number of ${place}: ${a} → ${b}`;
    case "order":
      return `order of ${place.replace(/\[[^[]*$/, "")}: ${a} → ${b}`;
    case "sorting":
      return `order of ${place}: ${a} → ${b}`;
    case "dependency":
      return `${a ?? "not installed"} → ${b ?? "not installed"}`;
    default:
      return `${place} ${a} → ${b}`;
  }
}

export function changeLine(change: Change): string {
  const { subject, steps = 0, example, alsoIn = [] } = change;
  if (!example) return `package ${subject}: ${whatChanged(change)}`;
  const elsewhere = alsoIn.length > 0 ? ` and ${alsoIn.length} more` : "";
  const where = `${count(steps, "step")}: ${example.scenario} "${clip(example.step, 40)}"`;
  return `${clip(subject, 100)}${elsewhere}: ${whatChanged(change)}  (${where})`;
}

export function behaviourLines(changes: readonly Change[]): string[] {
  if (changes.length === 0) return ["No behaviour that both runs observed has changed."];
  return [`${count(changes.length, "change")} of behaviour:`, ...changes.map((change) => `  ${changeLine(change)}`)];
}
