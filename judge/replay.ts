/**
 * Plays the approved scenarios against the record. Each action in it must be the one that `drive` takes at that point,
 * so a rewritten verifier can neither invent, omit nor soften a step.
 */
import { isDeepStrictEqual } from "node:util";
import { Player } from "../contracts/kit/host.ts";
import type { Ending, Program } from "../contracts/kit/program.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Configuration } from "../evidence-schema/configuration.ts";
import { type Action, type Entry, isAction } from "../evidence-schema/record.ts";

/** An action that `drive` has taken, and that the verifier has yet to send. */
interface Owed {
  readonly action: Action;
  readonly dueMs: number;
}

/** A step that `drive` took, whether or not the verifier sent it, and the entry that led to it. */
export interface Step extends Pick<Action, "kind" | "label" | "step"> {
  readonly dueSeq: number;
  readonly dueMs: number;
}

/** What the replay of one play has shown so far. */
export interface Progress {
  readonly steps: Step[];
  /** The waits that ran out. */
  readonly timeouts: { readonly fromMs: number; readonly toMs: number }[];
  readonly ending: Ending | undefined;
}

function describe(action: Action): string {
  const target = action.kind === "request" ? ` ${action.method} ${action.path}` : "";
  return `${action.kind}${target} (step ${action.step} of ${action.scenario})`;
}

function deviation({ seq, ms, incarnation, ...taken }: Entry & Action, owed: Action | undefined): Cause | undefined {
  // An action goes over the wire as JSON, which leaves out what is undefined.
  if (owed && isDeepStrictEqual(taken, JSON.parse(JSON.stringify(owed)))) return undefined;
  const scripted = owed ? describe(owed) : "nothing";
  const instead = scripted === describe(taken) ? "it with other content" : scripted;
  const reason = `At entry ${seq} the verifier sent ${describe(taken)}, where the scenario sends ${instead}.`;
  return { code: "verifier-deviated", reason };
}

/**
 * A contract that reads a clock takes other steps in each play, so even an honest verifier seems to deviate.
 * Only the code and the words change. The record is cut at the same entry, and both codes block the run alike.
 */
function blameContract(cause: Cause, unrepeatableUse: string | undefined): Cause {
  if (!unrepeatableUse) return cause;
  const mistake = `The contract uses ${unrepeatableUse}, which differs when the judge replays a scenario.`;
  return { code: "contract-unrepeatable", reason: `${mistake} ${cause.reason}` };
}

export class Replay {
  /** Why the record cannot be trusted from some entry on. What the candidate did before that still stands. */
  cutBy: Cause | undefined;
  /** Whether the record has an action that was wrong, or that came after `cutBy` and so was not checked. */
  hasUntrustedAction = false;

  private readonly player: Player;
  /** By scenario, that of its latest play. */
  private readonly progresses = new Map<string, Progress>();
  private readonly owed = new Map<string, Owed[]>();
  private readonly running = new Set<string>();
  private readonly lag: number;
  private now = 0;
  private seq = 0;

  constructor(
    program: Program,
    seed: string,
    configuration: Configuration,
    private readonly unrepeatableUse: () => string | undefined = () => undefined,
  ) {
    this.lag = configuration.deadlines.lag;
    const submit = (action: Action, pauseMs: number): void => {
      const { scenario, kind, label, step } = action;
      this.owed.set(scenario, [...(this.owed.get(scenario) ?? []), { action, dueMs: this.now + pauseMs }]);
      this.progresses.get(scenario)?.steps.push({ kind, label, step, dueSeq: this.seq, dueMs: this.now });
    };
    const timedOut = (scenario: string, fromMs: number, toMs: number): void => {
      this.progresses.get(scenario)?.timeouts.push({ fromMs, toMs });
    };
    this.player = new Player(program, seed, configuration, submit, timedOut);
  }

  /** The progress of the play that this entry begins. Ask for it before the entry is fed. */
  progressOf({ scenario, seq }: Extract<Entry, { kind: "begin" }>): Progress {
    const { player } = this;
    const progress = {
      steps: [],
      timeouts: [],
      get ending(): Ending | undefined {
        return player.ending(seq);
      },
    };
    this.progresses.set(scenario, progress);
    return progress;
  }

  /** If a `drive` moves on, this gives what to wait for before the next entry. */
  feed(entry: Entry): Promise<void> | undefined {
    return this.player.feed(entry);
  }

  /** Whether the next entry can be trusted. If so, it must be fed before another is offered. */
  admits(entry: Entry): boolean {
    this.cutBy ??= this.flaw(entry);
    if (this.cutBy && isAction(entry)) this.hasUntrustedAction = true;
    if (entry.kind === "begin") this.running.add(entry.scenario);
    if (entry.kind === "end") this.running.delete(entry.scenario);
    this.now = entry.ms;
    this.seq = entry.seq;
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
    if (!isAction(entry)) return undefined;
    const cause = deviation(entry, owed.get(entry.scenario)?.shift()?.action);
    return cause && blameContract(cause, this.unrepeatableUse());
  }
}
