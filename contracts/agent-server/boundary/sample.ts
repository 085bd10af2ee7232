/** Chooses the probes that are sent. All of them would take too long. */
import type { Operation } from "./document.ts";
import { hashOf } from "./hash.ts";
import { KNOWN_LABELS } from "./known-faults.ts";
import type { Probe } from "./probes.ts";

/** An operation gets this many probes, and a share of its other probes. */
const LEAST = 10;
const SHARE_OF_OTHERS = 0.25;

/** A request that these accept makes the server call a public host, so they get only what their schema refuses. */
const CALLS_OUT = /\/device\/|\/validate$|\/acp\/models$/;

/** Keeps the probes' order. The ordinary request and each probe with a known fault are always sent. */
export function sampleOf({ template }: Operation, probes: readonly Probe[]): Probe[] {
  if (CALLS_OUT.test(template)) return probes.filter(({ label }) => label.endsWith(": mistyped"));
  const count = LEAST + SHARE_OF_OTHERS * Math.max(0, probes.length - LEAST);
  const drawn = new Set(probes.toSorted((a, b) => hashOf(a.label) - hashOf(b.label)).slice(0, count));
  return probes.filter((probe, index) => index === 0 || drawn.has(probe) || KNOWN_LABELS.has(probe.label));
}
