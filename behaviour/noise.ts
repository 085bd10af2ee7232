/** Learns from runs of one server what differs by chance, and leaves that out of a comparison. */
import type { Noise } from "../evidence-schema/noise.ts";
import { differencesOfRuns, type Observations, type StepDifference } from "./compare.ts";
import { groupBy } from "./groups.ts";

export const NO_NOISE: Noise = { format: "assay.noise/1", places: {}, races: {} };

/** If more fields than this differ in the items of one list, its items are not the same things in both runs. */
const MAX_NOISY_FIELDS = 2;

/** A difference that a race can cause counts only if this many times more scenarios show it than ever did by chance. */
const RACE_MARGIN = 4;

function placeOf({ subject, path }: StepDifference): string {
  return `${subject} ${path}`;
}

function outermostListOf({ subject, path }: StepDifference): string {
  return `${subject} ${path.replace(/\[.*/s, "")}`;
}

function raceOf(difference: StepDifference): string {
  return `${difference.aspect} ${placeOf(difference)}`;
}

function countScenarios(differences: readonly StepDifference[]): number {
  return new Set(differences.map(({ scenario }) => scenario)).size;
}

function isOfListItself({ aspect }: StepDifference): boolean {
  return aspect === "order" || aspect === "sorting" || aspect === "count";
}

/** The differences of one scenario in the items of one list, or at one place outside any list. */
function hasSteadyItems(differences: readonly StepDifference[]): boolean {
  const inItems = differences.filter((difference) => !isOfListItself(difference));
  return new Set(inItems.map(placeOf)).size <= MAX_NOISY_FIELDS;
}

function placesOf(ofOneScenario: readonly StepDifference[]): string[] {
  const byList = [...groupBy(ofOneScenario, outermostListOf)];
  return byList.flatMap(([list, alike]) => (hasSteadyItems(alike) ? [...new Set(alike.map(placeOf))] : list));
}

function sortedRecord<Value>(entries: [string, Value][]): Record<string, Value> {
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Every run is compared with every other. All must be of one candidate. */
export function learnNoise(runs: readonly Observations[]): Noise {
  const pairs = runs.flatMap((a, index) => runs.slice(index + 1).map((b) => [...differencesOfRuns(a, b)]));
  const byScenario = groupBy(pairs.flat(), ({ scenario }) => scenario);
  const mayBeRace = pairs.flat().filter(isOfListItself);
  const races = [...groupBy(mayBeRace, raceOf).keys()];
  const mostScenarios = (race: string): number =>
    Math.max(...pairs.map((pair) => countScenarios(pair.filter((each) => raceOf(each) === race))));
  return {
    ...NO_NOISE,
    places: sortedRecord([...byScenario].map(([scenario, differences]) => [scenario, placesOf(differences).sort()])),
    races: sortedRecord(races.map((race) => [race, mostScenarios(race)])),
  };
}

function isAtOrBelow(place: string, noisy: string): boolean {
  return place === noisy || place.startsWith(`${noisy}.`) || place.startsWith(`${noisy}[`);
}

export function withoutNoise(differences: readonly StepDifference[], { places, races }: Noise): StepDifference[] {
  const isAtNoisyPlace = (difference: StepDifference): boolean =>
    (places[difference.scenario] ?? []).some((noisy) => isAtOrBelow(placeOf(difference), noisy));
  const rest = differences.filter((difference) => !isAtNoisyPlace(difference));
  const beyondChance = [...groupBy(rest, raceOf)].filter(
    ([race, alike]) => countScenarios(alike) > (races[race] ?? 0) * RACE_MARGIN,
  );
  return beyondChance.flatMap(([, alike]) => alike);
}
