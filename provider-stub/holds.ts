/** The answers that wait until their scenario releases them, one for each release. */
export class Holds {
  /** A release that comes before its request is kept for that request, so the two may come in either order. */
  private releases = 0;
  private readonly held: ((released: boolean) => void)[] = [];

  /** Waits for a release. False if the answer is given up instead: by `signal`, or by `giveUp`. */
  async hold(signal: AbortSignal): Promise<boolean> {
    if (this.releases > 0) {
      this.releases -= 1;
      return true;
    }
    return new Promise((resolve) => {
      this.held.push(resolve);
      // The caller may have hung up already, while a stream's pieces were being sent.
      if (signal.aborted) resolve(false);
      else signal.addEventListener("abort", () => resolve(false));
    });
  }

  release(): void {
    const waiting = this.held.shift();
    if (waiting) waiting(true);
    else this.releases += 1;
  }

  giveUp(): void {
    for (const waiting of this.held.splice(0)) waiting(false);
  }
}
