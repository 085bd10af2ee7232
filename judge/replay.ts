/**
 * Plays the approved scenarios against the record. Each action in it must be the one that `drive` takes at that point,
 * so a rewritten verifier can neither invent, omit nor soften a step.
 */
import { isDeepStrictEqual } from "node:util";
import { Player } from "../contracts/kit/host.ts";
import type { Program } from "../contracts/kit/program.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Configuration } from "../evidence-schema/configuration.ts";
import { type Action, type Entry, isAction } from "../evidence-schema/record.ts";

export interface Replay {
  /** The record up to the first entry that cannot be trusted. What the candidate did before that still stands. */
  readonly entries: readonly Entry[];
  readonly cutBy: Cause | undefined;
  readonly player: Player;
}

interface Owed {
  readonly action: Action;
  readonly dueMs: number;
}

function describe(action: Action): string {
  const target = action.kind === "request" ? ` ${action.method} ${action.path}` : "";
  return `${action.kind}${target} (step ${action.step} of ${action.scenario})`;
}

function deviation({ seq, ms, incarnation, ...taken }: Entry & Action, owed: Action | undefined): Cause | undefined {
  // An action goes over the wire as JSON, which leaves out what is undefined.
  if (owed && isDeepStrictEqual(taken, JSON.parse(JSON.stringify(owed)))) return undefined;
  const instead = !owed ? "nothing" : describe(owed) === describe(taken) ? "it with other content" : describe(owed);
  const reason = `At entry ${seq} the verifier sent ${describe(taken)}, where the scenario sends ${instead}.`;
  return { code: "verifier-deviated", reason };
}

export async function replay(
  program: Program,
  entries: readonly Entry[],
  seed: string,
  configuration: Configuration,
): Promise<Replay> {
  const { lag } = configuration.deadlines;
  const owed = new Map<string, Owed[]>();
  const running = new Set<string>();
  let now = 0;
  const player = new Player(program, seed, configuration, (action, pauseMs) => {
    owed.set(action.scenario, [...(owed.get(action.scenario) ?? []), { action, dueMs: now + pauseMs }]);
  });

  function flaw(entry: Entry): Cause | undefined {
    // A probe is recorded every second. After a longer gap, a deadline may have passed while nobody was listening.
    if (running.size > 0 && entry.ms - now > lag * 1000) {
      return {
        code: "controller-stalled",
        reason: `Nothing was recorded for over ${lag} s before entry ${entry.seq}.`,
      };
    }
    for (const [next] of owed.values()) {
      if (next && entry.ms - next.dueMs > lag * 1000) {
        return { code: "verifier-slow", reason: `The verifier was over ${lag} s late with ${describe(next.action)}.` };
      }
    }
    return isAction(entry) ? deviation(entry, owed.get(entry.scenario)?.shift()?.action) : undefined;
  }

  for (const [index, entry] of entries.entries()) {
    const cutBy = flaw(entry);
    if (cutBy) return { entries: entries.slice(0, index), cutBy, player };
    if (entry.kind === "begin") running.add(entry.scenario);
    if (entry.kind === "end") running.delete(entry.scenario);
    now = entry.ms;
    await player.feed(entry);
  }
  return { entries, cutBy: undefined, player };
}
