import { distance } from "fastest-levenshtein";

const SHOWN = 3;
/** No real name is longer, and the comparison takes time for each character. */
const COMPARED_CHARACTERS = 200;

/** A sentence with the few known names that are nearest to a mistyped one. Names that contain it come first. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const wanted = typed.slice(0, COMPARED_CHARACTERS).replaceAll("*", "").toLowerCase();
  const scored = known.map((name) => {
    const lower = name.toLowerCase();
    return { name, score: lower.includes(wanted) ? 0 : distance(wanted, lower) };
  });
  const nearest = scored.sort((a, b) => a.score - b.score).slice(0, SHOWN);
  return nearest.length > 0 ? `The nearest: ${nearest.map(({ name }) => name).join(", ")}.` : "There is none.";
}
