/** Decides which scenarios are under way on the server, and holds a restart until each has ended or waits for it. */
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";

/** One playing of a scenario. `retake` marks an isolated retry, as it does in the record. */
export type Play = Pick<ScenarioSpec, "id" | "runs" | "alone" | "profile"> & { readonly retake?: true };

/** What the schedule has the gateway do. */
export interface ScheduleActions {
  /** False after the server has died. */
  serverIsUp(): boolean;
  /** Starts a fresh server, for scenarios that have not begun. */
  renew(profile: string | undefined): Promise<void>;
  begin(play: Play): void;
  restart(): Promise<void>;
  finish(): void;
}

export class Schedule {
  private readonly running = new Map<string, Play>();
  private readonly atBarrier = new Set<string>();
  /** The scenarios that have shared the server with another. */
  private readonly sharedServer = new Set<string>();
  private profile: string | undefined;
  /** After a disturbed scenario the server may hang, so no further scenario begins on that server. */
  private isServerSuspect = false;
  /** True while the server is being restarted or replaced. */
  private isChangingServer = false;

  constructor(
    private readonly queue: Play[],
    private readonly maxRuns: number,
    private readonly actions: ScheduleActions,
  ) {
    this.profile = queue[0]?.profile;
  }

  /** The scenario waits for a restart. */
  arrive(scenario: string): Promise<void> {
    this.atBarrier.add(scenario);
    return this.advance();
  }

  /**
   * A scenario is disturbed if it ended in silence, a lost connection or a crash. It gets an isolated retry if it shared
   * the server, so that the rest of its rules can be judged. So does a scenario whose kill came too late to prove anything.
   */
  end(scenario: string, disturbed = false, killedLate = false): Promise<void> {
    const play = this.running.get(scenario);
    const needsRetry = disturbed ? this.sharedServer.has(scenario) : killedLate;
    if (play && needsRetry && !play.retake) this.queue.push({ ...play, alone: true, retake: true });
    if (disturbed) this.isServerSuspect = true;
    this.running.delete(scenario);
    this.atBarrier.delete(scenario);
    return this.advance();
  }

  async advance(): Promise<void> {
    if (this.isChangingServer) return;
    this.beginAllThatFit();
    const isAnyStillActing = this.atBarrier.size < this.running.size;
    if (isAnyStillActing) return;
    if (this.running.size === 0 && this.queue.length === 0) return this.actions.finish();
    this.isChangingServer = true;
    this.atBarrier.clear();
    if (this.running.size > 0) await this.actions.restart();
    else await this.replaceServer();
    this.isChangingServer = false;
    await this.advance();
  }

  private beginAllThatFit(): void {
    while (this.queue[0] && this.fits(this.queue[0])) {
      const next = this.queue.shift() as Play;
      this.running.set(next.id, next);
      if (this.running.size > 1) {
        for (const id of this.running.keys()) this.sharedServer.add(id);
      }
      this.actions.begin(next);
    }
  }

  private replaceServer(): Promise<void> {
    this.profile = this.queue[0]?.profile;
    this.isServerSuspect = false;
    return this.actions.renew(this.profile);
  }

  private fits(next: Play): boolean {
    if (next.profile !== this.profile) return false;
    if (this.isServerSuspect || !this.actions.serverIsUp()) return false;
    if (this.running.size === 0) return true;
    const together = [...this.running.values(), next];
    if (together.some(({ alone }) => alone)) return false;
    const openRuns = together.reduce((sum, { runs }) => sum + runs, 0);
    return openRuns <= this.maxRuns;
  }
}
