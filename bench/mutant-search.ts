/** Finds out which mutants the contract catches, with several mutants in one server wherever that saves runs. */

/** What a run shows, against a run with no mutant. */
export type Outcome =
  | { readonly kind: "as before" }
  /** Rules that held before, and now fail. */
  | { readonly kind: "fails"; readonly rules: readonly string[] }
  /** No rule fails anew, but the run is blocked, as when the server does not start. */
  | { readonly kind: "blocked"; readonly code: string };

/** Plays these scenarios, or else the whole contract, on a server with these mutants. */
export type Play<Mutant> = (mutants: readonly Mutant[], scenarios?: readonly string[]) => Promise<Outcome>;

/** A mutant that breaks everything shows in any few scenarios. */
const SCENARIOS_TO_REPLAY = 6;

function scenariosOf(outcome: Outcome): string[] | undefined {
  if (outcome.kind !== "fails") return undefined;
  const scenarios = new Set(outcome.rules.map((rule) => rule.replace(/\/.*/, "")));
  return [...scenarios].slice(0, SCENARIOS_TO_REPLAY);
}

function halves<Mutant>(group: readonly Mutant[]): Mutant[][] {
  const middle = Math.ceil(group.length / 2);
  return [group.slice(0, middle), group.slice(middle)];
}

/** The mutants that, each by itself, change the outcome of these scenarios. */
async function culpritsIn<Mutant>(
  group: readonly Mutant[],
  scenarios: readonly string[] | undefined,
  play: Play<Mutant>,
): Promise<Map<Mutant, Outcome>> {
  const outcome = await play(group, scenarios);
  if (outcome.kind === "as before") return new Map();
  if (group.length === 1) return new Map([[group[0] as Mutant, outcome]]);
  const found: [Mutant, Outcome][] = [];
  for (const half of halves(group)) found.push(...(await culpritsIn(half, scenarios, play)));
  return new Map(found);
}

/**
 * A catch is credited only to a mutant that was alone in its server.
 * A mutant survives only in a whole run in which nothing changes, so no mutant that is caught can hide another.
 */
export async function search<Mutant>(group: readonly Mutant[], play: Play<Mutant>): Promise<Map<Mutant, Outcome>> {
  if (group.length === 0) return new Map();
  const outcome = await play(group);
  if (outcome.kind === "as before" || group.length === 1) return new Map(group.map((mutant) => [mutant, outcome]));

  const settled: [Mutant, Outcome][] = [];
  for (const half of halves(group)) settled.push(...(await culpritsIn(half, scenariosOf(outcome), play)));
  const rest = group.filter((mutant) => !settled.some(([culprit]) => culprit === mutant));
  // With no culprit, the failure needs several mutants together, or other scenarios beside those that were replayed.
  const further = settled.length > 0 ? [rest] : halves(rest);
  for (const part of further) settled.push(...(await search(part, play)));
  return new Map(settled);
}
