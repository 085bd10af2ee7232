/** Shares scenarios out among lanes or shards. Costs are in starts of the server, since all other work is small beside a start. */
import type { Manifest, ScenarioSpec } from "../../evidence-schema/manifest.ts";

const USUAL_COST = 0.1;
/** A lane takes a core and memory, so it must save at least this much. */
const WORTH_A_LANE = 0.5;

/** The manifest's order, but with the scenarios of each profile together. */
export function inOrder(manifest: Manifest, ids: readonly string[]): ScenarioSpec[] {
  const chosen = manifest.scenarios.filter(({ id }) => ids.includes(id));
  const profiles = new Set(chosen.map(({ profile }) => profile));
  return [...profiles].flatMap((wanted) => chosen.filter(({ profile }) => profile === wanted));
}

/** At index N, the cost of the first N scenarios. Each profile needs a start, and one more for all its scenarios that restart. */
function runningCosts(scenarios: readonly ScenarioSpec[]): number[] {
  const starts = new Set<string>();
  let work = 0;
  const costs = scenarios.map(({ profile, restarts, cost = USUAL_COST }) => {
    starts.add(`start ${profile}`);
    if (restarts) starts.add(`restart ${profile}`);
    work += cost;
    return starts.size + work;
  });
  return [0, ...costs];
}

interface Split {
  /** The cost of the most costly part. */
  readonly cost: number;
  readonly parts: ScenarioSpec[][];
}

/** The cheapest split into one part, into two, and so on. A part is a stretch of the order, so few starts are paid twice. */
function splits(scenarios: readonly ScenarioSpec[], most: number): Split[] {
  const costs = scenarios.map((_, from) => runningCosts(scenarios.slice(from)));
  const found: Split[] = [];
  // At index N, the best split of the first N scenarios.
  let best: Split[] = [{ cost: 0, parts: [] }];
  while (found.length < Math.min(most, scenarios.length)) {
    const next: Split[] = [];
    best.forEach(({ cost: before, parts }, from) => {
      for (let to = from + 1; to <= scenarios.length; to += 1) {
        const cost = Math.max(before, costs[from]?.[to - from] as number);
        if (cost <= (next[to]?.cost ?? Infinity)) next[to] = { cost, parts: [...parts, scenarios.slice(from, to)] };
      }
    });
    best = next;
    found.push(best[scenarios.length] as Split);
  }
  return found;
}

/** Undefined if there are fewer scenarios than shards. */
export function intoShards(scenarios: readonly ScenarioSpec[], count: number): ScenarioSpec[][] | undefined {
  return splits(scenarios, count)[count - 1]?.parts;
}

/** Takes the fewest lanes that are nearly as quick as the best split. */
export function intoLanes(scenarios: readonly ScenarioSpec[], jobs: number): ScenarioSpec[][] {
  const ways = splits(scenarios, jobs);
  const least = Math.min(...ways.map(({ cost }) => cost));
  return (ways.find(({ cost }) => cost < least + WORTH_A_LANE) as Split).parts;
}
