/** The outcome of a search, for people. */
import type { Blocker, Result } from "../evidence-schema/verdict.ts";
import { clip, count } from "./text.ts";

const KINDS = {
  sure: "a sure fault",
  race: "a race",
  unreproduced: "a rare race, or a fault that needs the other sequences of its round",
};

export interface Discovery {
  readonly cause: string;
  readonly promise: string;
  readonly expected: string | undefined;
  readonly found: string | undefined;
  readonly statedBy: string | undefined;
  readonly setAside: boolean;
  /** When the cause was first seen, in seconds since the search began. */
  readonly seconds: number;
  /** How many new sequences have shown the cause. */
  readonly seen: number;
  readonly sequence: object;
  readonly summary: string;
  /** Whether no smaller form is left to try. */
  readonly shrunk: boolean;
  /** Whether the sequence failed in every repeat, in some or in none. Absent if too few repeats were played. */
  readonly kind: keyof typeof KINDS | undefined;
  readonly repeats: { readonly played: number; readonly failed: number } | undefined;
  readonly folder: string | undefined;
  readonly rerun: string | undefined;
}

export interface Exploration {
  readonly format: "assay.exploration/1";
  readonly result: Result;
  readonly blockers: readonly Blocker[];
  readonly seed: number;
  readonly sequences: number;
  readonly unjudged: number;
  readonly findings: readonly Discovery[];
  /** How often each step was taken in each state. */
  readonly tried: Readonly<Record<string, Readonly<Record<string, number>>>>;
}

function table(tried: Exploration["tried"]): string[] {
  const states = [...new Set(Object.values(tried).flatMap(Object.keys))].sort();
  const line = (name: string, cell: (state: string) => unknown): string =>
    name.padEnd(10) + states.map((state) => String(cell(state)).padStart(Math.max(state.length, 6) + 2)).join("");
  const rows = Object.keys(tried)
    .sort()
    .map((step) => line(step, (state) => tried[step]?.[state] ?? "·"));
  return rows.length > 0 ? ["", line("Tried in", String), ...rows] : [];
}

function findingLines({
  cause,
  promise,
  expected = "",
  found = "",
  statedBy,
  seen,
  summary,
  shrunk,
  kind,
  repeats,
  folder,
  rerun,
}: Discovery): string[] {
  const nature = kind
    ? `${KINDS[kind]}: it failed ${repeats?.failed} of ${repeats?.played} repeats`
    : "not repeated to the end";
  const rows = {
    promise,
    steps: shrunk ? summary : `${summary} (not shrunk to the end)`,
    expected: clip(expected, 300),
    found: clip(found, 300),
    nature: `${nature}; seen in ${count(seen, "new sequence")}`,
    "stated by": statedBy,
    "saved in": folder,
    rerun,
  };
  return [
    "",
    `✗ ${cause}`,
    ...Object.entries(rows).flatMap(([name, value]) => (value ? `    ${name.padEnd(10)} ${value}` : [])),
  ];
}

export function explorationLines({
  result,
  blockers,
  seed,
  sequences,
  unjudged,
  findings,
  tried,
}: Exploration): string[] {
  const aside = findings.filter(({ setAside }) => setAside);
  const counting = findings.filter(({ setAside }) => !setAside);
  const lost = unjudged > 0 ? ` ${unjudged} more could not be judged.` : "";
  return [
    ...table(tried),
    ...(aside.length > 0 ? ["", "Set aside, since a proposed rule already states the fault:"] : []),
    ...aside.map(({ cause, statedBy, seen }) => `  ${cause.padEnd(26)}${statedBy}, in ${count(seen, "sequence")}`),
    ...counting.flatMap(findingLines),
    "",
    `${result.toUpperCase()}  ${count(counting.length, "finding")} in ${count(sequences, "sequence")}, with --seed ${seed}.${lost}`,
    ...blockers.flatMap(({ code, reason, advice }) => [`  ${code}: ${reason}`, `    What to do: ${advice}`]),
  ];
}
