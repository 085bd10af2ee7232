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

export class Replay {
  readonly player: Player;
  /** Why the record cannot be trusted from some entry on. What the candidate did before that still stands. */
  cutBy: Cause | undefined;

  private readonly owed = new Map<string, Owed[]>();
  private readonly running = new Set<string>();
  private readonly lag: number;
  private now = 0;

  constructor(program: Program, seed: string, configuration: Configuration) {
    this.lag = configuration.deadlines.lag;
    this.player = new Player(program, seed, configuration, (action, pauseMs) => {
      this.owed.set(action.scenario, [
        ...(this.owed.get(action.scenario) ?? []),
        { action, dueMs: this.now + pauseMs },
      ]);
    });
  }

  /** Whether the next entry can be trusted. If so, the player must get it before another is offered. */
  admits(entry: Entry): boolean {
    this.cutBy ??= this.flaw(entry);
    if (entry.kind === "begin") this.running.add(entry.scenario);
    if (entry.kind === "end") this.running.delete(entry.scenario);
    this.now = entry.ms;
    return !this.cutBy;
  }

  private flaw(entry: Entry): Cause | undefined {
    const { lag, owed } = this;
    // A probe is recorded every second. After a longer gap, a deadline may have passed while nobody was listening.
    if (this.running.size > 0 && entry.ms - this.now > lag * 1000)
      return {
        code: "controller-stalled",
        reason: `Nothing was recorded for over ${lag} s before entry ${entry.seq}.`,
      };
    for (const [scenario, actions] of owed) {
      const next = actions[0];
      if (!next) owed.delete(scenario);
      else if (entry.ms - next.dueMs > lag * 1000)
        return { code: "verifier-slow", reason: `The verifier was over ${lag} s late with ${describe(next.action)}.` };
    }
    return isAction(entry) ? deviation(entry, owed.get(entry.scenario)?.shift()?.action) : undefined;
  }
}
