/** Learns from runs of one server what differs by chance, and leaves that out of a comparison. */
import type { Noise } from "../evidence-schema/noise.ts";
import { differencesOfRuns, type Observations, type StepDifference } from "./compare.ts";
import { groupBy } from "./groups.ts";

export const NO_NOISE: Noise = { format: "assay.noise/1", places: {}, races: {} };

/** If more fields than this differ in the items of one list, its items are not the same things in both runs. */
const MAX_NOISY_FIELDS = 2;

/** A difference that a race can cause counts only if this many times more scenarios show it than ever did by chance. */
const RACE_MARGIN = 4;

/** In a run of more scenarios than this, some rare race always shows beside the noise that was learned. */
const MANY_SCENARIOS = 20;
/** A difference beside noise then counts only if this many scenarios show it. */
const BESIDE_NOISE_SCENARIOS = 3;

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
  const mayBeRace = (alike: readonly StepDifference[]): boolean =>
    alike.some((each) => isOfListItself(each) || (each.path.includes("[") && countScenarios(alike) > 2));
  const races = [...groupBy(pairs.flat(), raceOf)].flatMap(([race, alike]) => (mayBeRace(alike) ? race : []));
  const mostScenarios = (race: string): number =>
    Math.max(...pairs.map((pair) => countScenarios(pair.filter((each) => raceOf(each) === race))));
  return {
    ...NO_NOISE,
    places: sortedRecord([...byScenario].map(([scenario, differences]) => [scenario, placesOf(differences).sort()])),
    races: sortedRecord(races.map((race) => [race, mostScenarios(race)])),
  };
}

/** Noise in the number of a list's items hides nothing within those items. */
function isAtOrBelow(place: string, noisy: string): boolean {
  if (noisy.endsWith("]")) return place === noisy;
  return place === noisy || place.startsWith(`${noisy}.`) || place.startsWith(`${noisy}[`);
}

/** Whether the scenario has noise among the other items of the same list, or the other fields of the same object. */
function isBeside(difference: StepDifference, noisyPlaces: readonly string[]): boolean {
  if (!isOfListItself(difference) && difference.aspect !== "field") return false;
  const parentOf = (place: string): string => place.replace(/(\[[^[]*\]|\.[^.[]*)$/, "");
  return noisyPlaces.some((noisy) => parentOf(noisy) === parentOf(placeOf(difference)));
}

/** `scenarios` is the number of scenarios that were compared. */
export function withoutNoise(
  differences: readonly StepDifference[],
  noise: Noise,
  scenarios: number,
): StepDifference[] {
  const placesIn = ({ scenario }: StepDifference): string[] => noise.places[scenario] ?? [];
  const rest = differences.filter((each) => !placesIn(each).some((noisy) => isAtOrBelow(placeOf(each), noisy)));
  const beyondChance = [...groupBy(rest, raceOf)].filter(([race, alike]) => {
    const showing = countScenarios(alike);
    const isBesideNoise = scenarios > MANY_SCENARIOS && alike.every((each) => isBeside(each, placesIn(each)));
    if (isBesideNoise && showing < BESIDE_NOISE_SCENARIOS) return false;
    return showing > (noise.races[race] ?? 0) * RACE_MARGIN;
  });
  return beyondChance.flatMap(([, alike]) => alike);
}
