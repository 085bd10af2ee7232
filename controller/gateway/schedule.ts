/** Decides which scenarios are under way on the server, and holds a restart until each has ended or waits for it. */
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";

export type Play = Pick<ScenarioSpec, "id" | "runs" | "alone" | "profile"> & { readonly retake?: true };

export interface ScheduleActions {
  /** False after the server has died. */
  serverIsUp(): boolean;
  /** Starts a fresh server, for scenarios that have not begun. */
  renew(profile: string | undefined): Promise<void>;
  begin(take: Play): void;
  restart(): Promise<void>;
  finish(): void;
}

export class Schedule {
  private readonly running = new Map<string, Play>();
  private readonly atBarrier = new Set<string>();
  /** Those that have had another beside them. */
  private readonly inCompany = new Set<string>();
  private profile: string | undefined;
  /** After a disturbance the server may be wedged, so no scenario begins on it. */
  private suspect = false;
  private busy = false;

  constructor(
    private readonly queue: Play[],
    private readonly maxRuns: number,
    private readonly actions: ScheduleActions,
  ) {
    this.profile = queue[0]?.profile;
  }

  arrive(scenario: string): Promise<void> {
    this.atBarrier.add(scenario);
    return this.advance();
  }

  /**
   * Two kinds of scenario are played once more, alone: one that was disturbed in company, so that the rest of its rules
   * can be judged, and one whose kill came too late to prove anything.
   */
  end(scenario: string, disturbed = false, killedLate = false): Promise<void> {
    const take = this.running.get(scenario);
    const needsRetake = disturbed ? this.inCompany.has(scenario) : killedLate;
    if (take && needsRetake && !take.retake) this.queue.push({ ...take, alone: true, retake: true });
    this.suspect ||= disturbed;
    this.running.delete(scenario);
    this.atBarrier.delete(scenario);
    return this.advance();
  }

  async advance(): Promise<void> {
    if (this.busy) return;
    const { actions, queue, running, atBarrier } = this;
    while (queue[0] && this.fits(queue[0])) {
      const next = queue.shift() as Play;
      running.set(next.id, next);
      if (running.size > 1) for (const id of running.keys()) this.inCompany.add(id);
      actions.begin(next);
    }
    if (atBarrier.size < running.size) return;
    if (running.size === 0 && queue.length === 0) return actions.finish();
    this.busy = true;
    atBarrier.clear();
    if (running.size > 0) await actions.restart();
    else {
      [this.profile, this.suspect] = [queue[0]?.profile, false];
      await actions.renew(this.profile);
    }
    this.busy = false;
    await this.advance();
  }

  private fits(next: Play): boolean {
    if (next.profile !== this.profile || this.suspect || !this.actions.serverIsUp()) return false;
    const together = [...this.running.values(), next];
    const runs = together.reduce((sum, { runs }) => sum + runs, 0);
    return together.length === 1 || (runs <= this.maxRuns && !together.some(({ alone }) => alone));
  }
}
