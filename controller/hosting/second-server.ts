/** A second server on a lane's storage, for a scenario that has the lane to itself. */
import type { Endpoint } from "../http.ts";
import { OK, type Outcome } from "./outcome.ts";
import type { OwnServer } from "./own-server.ts";

/** The lane's own server, and the way to make a second one. Absent if the controller did not start the server. */
export interface Pair {
  readonly first: OwnServer;
  makeSecond(): Promise<OwnServer>;
}

const NOT_OURS: Outcome = { outcome: "unavailable", detail: "assay did not start the server." };

export class SecondServer {
  /** It is made at its first start, and lasts for the whole run. */
  private server: OwnServer | undefined;
  /** Whether the scenario that is under way has started it. */
  private isInUse = false;
  /** From just before a start until a kill has ended all its processes, also those that a crash left. */
  mayBeRunning = false;
  /** The verifier need not wait for one step before it sends the next, so the steps wait here. */
  private lastStep: Promise<unknown> = Promise.resolve();

  constructor(private readonly pair: Pair | undefined) {}

  endpoint(): Endpoint | undefined {
    return this.isInUse ? this.server?.endpoint() : undefined;
  }

  /** A second server that is running is killed first. */
  start(): Promise<Outcome> {
    return this.inTurn(async ({ first, makeSecond }) => {
      this.server ??= await makeSecond();
      await this.killSecond();
      this.mayBeRunning = true;
      const outcome = await this.server.startBeside(first);
      this.isInUse = true;
      return outcome;
    });
  }

  /** Kills one of the two servers, and does not start it again. */
  kill(which: "first" | "second"): Promise<Outcome> {
    return this.inTurn(async ({ first }) => {
      if (which === "second") await this.killSecond();
      else if (first.isUp()) await first.kill();
      return OK;
    });
  }

  /** The scenario has ended. */
  async dismiss(): Promise<void> {
    await this.inTurn(async () => {
      await this.killSecond();
      this.isInUse = false;
      return OK;
    });
  }

  private async killSecond(): Promise<void> {
    if (this.mayBeRunning) await this.server?.kill();
    this.mayBeRunning = false;
  }

  private async inTurn(step: (pair: Pair) => Promise<Outcome>): Promise<Outcome> {
    const { pair } = this;
    if (!pair) return NOT_OURS;
    const outcome = this.lastStep.then(() => step(pair));
    this.lastStep = outcome;
    return outcome;
  }
}
