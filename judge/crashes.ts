/** A crash or a flood is always the candidate's failure. This file says under which scenario it is listed. */
import type { RuleStatus, ScenarioSpec } from "../evidence-schema/manifest.ts";
import type { Entry } from "../evidence-schema/record.ts";
import { type Failure, NOTICE_MS } from "./blame.ts";
import type { Begin } from "./plays.ts";

/** A crash of the server, or a flood of the provider. */
export type Incident = Extract<Entry, { kind: "server" | "flood" }>;

export function isIncident(entry: Entry): entry is Incident {
  return (entry.kind === "server" && entry.event === "exited") || (entry.kind === "flood" && entry.scenario === null);
}

/** A play that the candidate kept from reaching its end. */
export interface Stop {
  readonly begin: Begin;
  /** The failure of its rule `completes`. */
  readonly failure: Failure;
  /** Which start of the server it was stopped on. */
  readonly incarnation: number;
  /** The label of its last step, and when it first took a step with that label. */
  readonly lastStep: { readonly label: string; readonly sinceMs: number } | undefined;
}

/** A scenario often loses its connection a moment before the controller sees the server exit. */
function wasStoppedBy({ failure, incarnation }: Stop, incident: Incident): boolean {
  if (failure.finding.entries.includes(incident.seq)) return true;
  const lostJustBefore = (failure.lostConnectionMs ?? -Infinity) >= incident.ms - NOTICE_MS;
  return incident.kind === "server" && incarnation === incident.incarnation && lostJustBefore;
}

/**
 * One crash stops every scenario on that server. The crash is listed under one scenario alone if that scenario crashed
 * the server again in its isolated retry, at the same step, and if its rule `completes` is required.
 * The other scenarios are then bystanders. This says whether `stop` is a bystander's.
 */
export function isBystander(
  stop: Stop,
  stops: readonly Stop[],
  incidents: readonly Incident[],
  counts: (scenario: string) => boolean,
): boolean {
  const crashOf = (each: Stop): Incident | undefined =>
    incidents.find((incident) => incident.kind === "server" && wasStoppedBy(each, incident));
  const crash = crashOf(stop);
  if (!crash) return false;
  return stops.some((other) => {
    const { begin, lastStep } = other;
    const isNeighbour = other !== stop && !begin.retake && crashOf(other) === crash;
    if (!isNeighbour || !counts(begin.scenario)) return false;
    const alone = stops.find((each) => each.begin.retake && each.begin.scenario === begin.scenario);
    if (!alone || !lastStep || !crashOf(alone)) return false;
    return alone.lastStep?.label === lastStep.label && lastStep.sinceMs <= stop.failure.shownMs;
  });
}

/** The incidents for which no scenario has failed, since none was under way. */
export function unlisted(incidents: readonly Incident[], stops: readonly Stop[]): Incident[] {
  return incidents.filter((incident) => !stops.some((stop) => wasStoppedBy(stop, incident)));
}

export function failureOf({ kind, detail, seq, ms }: Incident): Failure {
  const expected = kind === "server" ? "the server to stay up" : "traffic within the limits";
  const found = `${detail}, while no scenario was under way`;
  return { finding: { result: "fail", expected, found, entries: [seq] }, shownMs: ms };
}

/** An incident while no scenario was under way goes to the first required rule, most often `completes`, of the scenario that came last before it. */
export function ruleFor(
  incident: Incident,
  begins: readonly Begin[],
  scenarios: readonly ScenarioSpec[],
  statuses: Readonly<Record<string, RuleStatus>>,
): string | undefined {
  const earlier = begins.filter(({ seq }) => seq < incident.seq).reverse();
  const onItsServer = earlier.filter(({ incarnation }) => incarnation === incident.incarnation);
  const nearestFirst = [...onItsServer, ...earlier].flatMap((begin) =>
    scenarios.filter(({ id }) => id === begin.scenario),
  );
  const rules = [...nearestFirst, ...scenarios].flatMap((scenario) => scenario.rules);
  return rules.find(({ id }) => statuses[id] === "required")?.id;
}
