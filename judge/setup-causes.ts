/** Finds the set-up causes that the evidence shows, and when each began. `blame.ts` says what they explain. */
import type { Cause } from "../evidence-schema/blocked.ts";
import { NOTICE_MS, type SetupCause } from "./blame.ts";
import type { Play } from "./plays.ts";

/** What is known of the whole run. */
export interface Circumstances {
  readonly waitMs: number;
  /** Whether the probes took another route than the server's, and no model call ever came by the server's. */
  readonly routeUnproven: boolean;
}

/** A stall that is too short to end the run can still use up a short deadline. */
function stalls({ entries, begin }: Play, waitMs: number): SetupCause[] {
  const endMs = entries.find(({ kind }) => kind === "end")?.ms ?? Infinity;
  const longestGap = Math.max(waitMs / 3, NOTICE_MS);
  return entries.flatMap((entry, index): SetupCause[] => {
    const before = entries[index - 1] ?? begin;
    if (entry.ms > endMs || entry.ms - before.ms <= longestGap) return [];
    const reason = `No probe was recorded for a while before entry ${entry.seq}.`;
    return [{ code: "controller-stalled", reason, atMs: entry.ms }];
  });
}

/** The route may have been broken ever since the last probe that got through. */
function failedProbes({ entries, begin }: Play): SetupCause[] {
  let healthyMs = begin.ms;
  for (const entry of entries) {
    if (entry.kind !== "probe") continue;
    if (!entry.healthy) {
      const reason = `A probe of the provider failed at entry ${entry.seq}: ${entry.detail}`;
      return [{ code: "provider-unreachable", reason, atMs: healthyMs }];
    }
    healthyMs = entry.ms;
  }
  return [];
}

/** A deadline says nothing of a server that had no core for over half of it. */
function starvedWaits({ entries, begin, progress }: Play): SetupCause[] {
  const lane = (begin.lane ?? 1) - 1;
  return progress.timeouts.flatMap(({ fromMs, toMs }): SetupCause[] => {
    const during = entries.filter(({ ms }) => ms > fromMs && ms <= toMs);
    const starvedMs = during.reduce(
      (sum, entry) => sum + (entry.kind === "probe" ? (entry.starvedMs?.[lane] ?? 0) : 0),
      0,
    );
    if (starvedMs <= (toMs - fromMs) / 2) return [];
    const reason = `A wait of ${Math.round((toMs - fromMs) / 1000)} s ran out, and the server had no core for most of it.`;
    return [{ code: "machine-busy", reason, atMs: toMs }];
  });
}

/**
 * A question that reached the provider only on a route that it does not serve could never be answered.
 * A side call that got the script's default does not show that the question found a route.
 */
function refusedCalls({ entries }: Play): SetupCause[] {
  const isServed = (cue: string | null): boolean =>
    entries.some((entry) => entry.kind === "model-call" && entry.cue === cue && !entry.byDefault);
  return entries.flatMap((entry): SetupCause[] => {
    if (entry.kind !== "model-refused" || entry.cue === null || isServed(entry.cue)) return [];
    const reason = `The server called the model at ${entry.route} (entry ${entry.seq}), which the provider does not serve.`;
    return [{ code: "provider-refused", reason, atMs: entry.ms }];
  });
}

const NO_ROUTE: Cause = {
  code: "provider-unreachable",
  reason: "No model call ever reached the provider, and nothing shows that the server has a route to it.",
};

/** The set-up causes that could have touched this play. */
export function setupCausesOf(play: Play, { waitMs, routeUnproven }: Circumstances): SetupCause[] {
  const lacksRoute = routeUnproven && play.progress.ending?.needsProvider;
  return [
    ...stalls(play, waitMs),
    ...failedProbes(play),
    ...refusedCalls(play),
    ...starvedWaits(play),
    ...(lacksRoute ? [{ ...NO_ROUTE, atMs: play.begin.ms }] : []),
  ];
}
