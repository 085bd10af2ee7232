/** Reads a controller, and believes only what the owner or the approved controller has signed. */
import type { KeyObject } from "node:crypto";
import { type LoggedRun, openLog } from "../evidence-schema/attempts.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { type Approval, openAll, type Signed } from "../evidence-schema/statements.ts";
import type { ControllerState, Records } from "../service/api/formats.ts";
import type { Facts } from "./commit-status.ts";

export interface Reading extends Facts {
  readonly controller: ControllerState;
  readonly successors: readonly Signed<Approval>[];
  /** The digest of the log's last entry. */
  readonly head: string | null;
}

/** A controller's own folder can also tell whether a run's controller lives. */
export type Watched = Records & { isUnderWay?(run: string): boolean };

/** Whether a run is known to have a living controller. A service tells through its jobs. */
export function isUnderWay(run: string, records: Watched, { jobs }: ControllerState): boolean {
  return records.isUnderWay?.(run) ?? jobs.some(({ id, state }) => id === run && state === "running");
}

export class ControllerReader {
  private log: { head: string | null; runs: LoggedRun[] } | undefined;

  constructor(
    private readonly records: Watched,
    private readonly owners: readonly KeyObject[],
    /** Is given the controller's approval, if an owner has signed it. Gives the one that is current. */
    private readonly follow: (offered: Signed<Approval> | undefined) => Promise<Signed<Approval>>,
  ) {}

  /** `seen` is the last entry that was read before. A log without it has been cut or rewritten. */
  async read(seen: string | null): Promise<Reading> {
    const state = await this.records.state();
    const current = await this.follow((await openAll("approval", [state.approval ?? ""], this.owners))[0]);
    const waivers = (await openAll("waiver", state.waivers, this.owners)).map(({ predicate }) => predicate);
    const successors = await openAll("approval", state.gate?.successors ?? [], this.owners);

    if (!this.log || this.log.head !== state.log) {
      const entries = await this.records.log();
      const digests = entries.map(({ envelope }) => sha256(envelope));
      const { runs, flaws } = await openLog(entries);
      if (flaws[0]) throw new Blocked(flaws[0].code, flaws[0].reason);
      if (seen && !digests.includes(seen))
        throw new Blocked("log-invalid", "The attempt log no longer has the entries that the publisher has seen.");
      this.log = { head: digests.at(-1) ?? null, runs };
    }
    const runs = this.log.runs.filter(({ state }) => state !== "unfinished");
    const unfinished = this.log.runs.filter(({ state }) => state === "unfinished");
    const underWay = unfinished.filter(({ run }) => isUnderWay(run, this.records, state));
    return { current, head: this.log.head, runs, unfinished, underWay, waivers, successors, controller: state };
  }
}
