import fc from "fast-check";
import { expect, test } from "vitest";
import { search } from "../../bench/mutant-search.ts";

/** A mutant that stops the server hides all others. Two of the kind `pair` fail only together. */
const KINDS = ["harmless", "pair", "stops", "A-1", "B-1"];

async function play(mutants, scenarios = ["A-1", "B-1"]) {
  const kinds = mutants.map(({ kind }) => kind);
  if (kinds.includes("stops")) return { kind: "blocked", code: "start-failed" };
  if (kinds.filter((kind) => kind === "pair").length > 1) kinds.push("A-1");
  // As with --bail, only the first failure shows.
  const failing = scenarios.find((scenario) => kinds.includes(scenario));
  return failing ? { kind: "fails", rules: [`${failing}/rule`] } : { kind: "as before" };
}

test("in any group, each mutant gets the outcome that it has alone", async () => {
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...KINDS), { maxLength: 8 }), async (kinds) => {
    const group = kinds.map((kind) => ({ kind }));
    const outcomes = await search(group, play);
    for (const mutant of group) expect(outcomes.get(mutant)).toEqual(await play([mutant]));
  });
  await fc.assert(property, { seed: 18, numRuns: 500 });
});
