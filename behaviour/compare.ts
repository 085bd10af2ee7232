/** Pairs the steps of two runs, and finds where they differ. */
import { Routes } from "../contracts/kit/routes.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Surface } from "../evidence-schema/surface.ts";
import { type Difference, differencesBetween } from "./differences.ts";
import { type Observation, observationsOf } from "./observations.ts";
import { playsIn } from "./plays.ts";

/** By scenario, and then by a key that is the same in any run. */
export type Observations = ReadonlyMap<string, ReadonlyMap<string, Observation>>;

export type StepDifference = Difference & Omit<Observation, "json">;

/** `surface` gives the operations their names. Of a scenario that had an isolated retry, that retry is taken. */
export async function observe(evidence: Evidence, surface: Surface | undefined): Promise<Observations> {
  const routes = new Routes([...(surface?.operations ?? []), ...(surface?.sockets ?? [])]);
  const observations = new Map<string, Map<string, Observation>>();
  for await (const play of playsIn(evidence)) observations.set(play.scenario, observationsOf(play, routes));
  return observations;
}

/** A step that only one run took is left out: the scenario took another way, after a step that differs. */
export function* differencesOfRuns(a: Observations, b: Observations): Generator<StepDifference> {
  for (const [scenario, observations] of [...a].sort(([first], [second]) => (first < second ? -1 : 1))) {
    for (const [key, { json, ...step }] of observations) {
      const other = b.get(scenario)?.get(key);
      if (!other || other.json === json) continue;
      for (const difference of differencesBetween(JSON.parse(json), JSON.parse(other.json))) {
        yield { ...step, ...difference };
      }
    }
  }
}
