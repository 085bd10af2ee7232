/** A crash or a flood is always the candidate's failure. This file says under which scenario it is listed. */
import type { RuleStatus, ScenarioSpec } from "../evidence-schema/manifest.ts";
import type { Entry } from "../evidence-schema/record.ts";
import { type Failure, NOTICE_MS } from "./blame.ts";
import type { Begin } from "./plays.ts";

export type Misdeed = Extract<Entry, { kind: "server" | "flood" }>;

export function isMisdeed(entry: Entry): entry is Misdeed {
  return (entry.kind === "server" && entry.event === "exited") || (entry.kind === "flood" && entry.scenario === null);
}

/** A take that the candidate kept from reaching its end. */
export interface Stop {
  readonly begin: Begin;
  /** Of its rule `completes`. */
  readonly failure: Failure;
  /** Of the server that it was stopped on. */
  readonly incarnation: number;
  /** The label of its last step, and when it first took a step with that label. */
  readonly lastStep: { readonly label: string; readonly sinceMs: number } | undefined;
}

/** A scenario often loses its connection a moment before the controller sees the server exit. */
function wasStoppedBy({ failure, incarnation }: Stop, misdeed: Misdeed): boolean {
  if (failure.finding.entries.includes(misdeed.seq)) return true;
  const lostJustBefore = (failure.lostConnectionMs ?? -Infinity) >= misdeed.ms - NOTICE_MS;
  return misdeed.kind === "server" && incarnation === misdeed.incarnation && lostJustBefore;
}

/**
 * One crash stops every scenario on that server. It is listed under one of them alone if that one crashed the server
 * again, by itself and at the same step, and if it counts there. Gives whether this first take is thus a bystander.
 */
export function isBystander(
  stop: Stop,
  stops: readonly Stop[],
  misdeeds: readonly Misdeed[],
  counts: (scenario: string) => boolean,
): boolean {
  const crashOf = (each: Stop): Misdeed | undefined =>
    misdeeds.find((misdeed) => misdeed.kind === "server" && wasStoppedBy(each, misdeed));
  const crash = crashOf(stop);
  if (!crash) return false;
  return stops.some((other) => {
    const { begin, lastStep } = other;
    if (other === stop || begin.retake || crashOf(other) !== crash || !counts(begin.scenario)) return false;
    const alone = stops.find((each) => each.begin.retake && each.begin.scenario === begin.scenario);
    if (!alone || !lastStep || !crashOf(alone)) return false;
    return alone.lastStep?.label === lastStep.label && lastStep.sinceMs <= stop.failure.shownMs;
  });
}

/** The misdeeds for which no scenario has failed, since none was under way. */
export function unlisted(misdeeds: readonly Misdeed[], stops: readonly Stop[]): Misdeed[] {
  return misdeeds.filter((misdeed) => !stops.some((stop) => wasStoppedBy(stop, misdeed)));
}

export function failureOf({ kind, detail, seq, ms }: Misdeed): Failure {
  const expected = kind === "server" ? "the server to stay up" : "traffic within the limits";
  const found = `${detail}, while no scenario was under way`;
  return { finding: { result: "fail", expected, found, entries: [seq] }, shownMs: ms };
}

/** Such a misdeed goes to the first required rule, most often `completes`, of the scenario that came last before it. */
export function ruleFor(
  misdeed: Misdeed,
  begins: readonly Begin[],
  scenarios: readonly ScenarioSpec[],
  roster: Readonly<Record<string, RuleStatus>>,
): string | undefined {
  const earlier = begins.filter(({ seq }) => seq < misdeed.seq).reverse();
  const onItsServer = earlier.filter(({ incarnation }) => incarnation === misdeed.incarnation);
  const nearestFirst = [...onItsServer, ...earlier].flatMap((begin) =>
    scenarios.filter(({ id }) => id === begin.scenario),
  );
  const rules = [...nearestFirst, ...scenarios].flatMap((scenario) => scenario.rules);
  return rules.find(({ id }) => roster[id] === "required")?.id;
}
