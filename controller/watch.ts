/** Looks for faults of the set-up while a run is under way, so that the candidate is not blamed for them. */

export const INTERVAL_MS = 100;

/** Throws if it finds a fault. It must be quick, since it runs ten times a second. */
export type Check = () => void;

export class Watch {
  private readonly checks = new Set<Check>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly report: (fault: unknown) => void) {}

  /** Gives the function that takes the check out again. */
  add(check: Check): () => void {
    this.checks.add(check);
    this.timer ??= setInterval(this.look, INTERVAL_MS).unref();
    return () => {
      this.checks.delete(check);
      if (this.checks.size > 0) return;
      clearInterval(this.timer);
      this.timer = undefined;
    };
  }

  /** Runs every check now. A shortage may be over by the next interval, so call this whenever the candidate has trouble. */
  readonly look = (): void => {
    for (const check of this.checks) {
      try {
        check();
      } catch (fault) {
        this.report(fault);
      }
    }
  };
}
