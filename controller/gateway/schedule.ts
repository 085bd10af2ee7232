/** Decides which scenarios are under way on the server, and holds a restart until each has ended or waits for it. */
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";

export interface Conductor {
  /** False after the server has died. */
  serverIsUp(): boolean;
  /** Starts a dead server again, for scenarios that have not begun. */
  revive(): Promise<void>;
  begin(scenario: string): void;
  restart(): Promise<void>;
  finish(): void;
}

export class Schedule {
  private readonly running = new Map<string, ScenarioSpec>();
  private readonly atBarrier = new Set<string>();
  private busy = false;

  constructor(
    private readonly queue: ScenarioSpec[],
    private readonly maxRuns: number,
    private readonly conductor: Conductor,
  ) {}

  arrive(scenario: string): Promise<void> {
    this.atBarrier.add(scenario);
    return this.advance();
  }

  end(scenario: string): Promise<void> {
    this.running.delete(scenario);
    this.atBarrier.delete(scenario);
    return this.advance();
  }

  async advance(): Promise<void> {
    if (this.busy) return;
    const { conductor, queue, running, atBarrier } = this;
    while (queue[0] && conductor.serverIsUp() && this.fits(queue[0])) {
      const next = queue.shift() as ScenarioSpec;
      running.set(next.id, next);
      conductor.begin(next.id);
    }
    if (atBarrier.size < running.size) return;
    if (running.size === 0 && queue.length === 0) return conductor.finish();
    this.busy = true;
    atBarrier.clear();
    await (running.size > 0 ? conductor.restart() : conductor.revive());
    this.busy = false;
    await this.advance();
  }

  private fits(next: ScenarioSpec): boolean {
    const together = [...this.running.values(), next];
    const runs = together.reduce((sum, { runs }) => sum + runs, 0);
    return together.length === 1 || (runs <= this.maxRuns && !together.some(({ alone }) => alone));
  }
}
