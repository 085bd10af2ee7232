/** Reads a controller, and believes only what the owner or the approved controller has signed. */
import type { KeyObject } from "node:crypto";
import { type LoggedRun, openLog } from "../evidence-schema/attempts.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { HeldApproval } from "../evidence-schema/held-approval.ts";
import type { Holdings, Records } from "../evidence-schema/service.ts";
import { openApproval, openOwners } from "../evidence-schema/statements.ts";
import type { Facts } from "./standing.ts";

export interface Reading extends Facts {
  readonly holdings: Holdings;
  /** The digest of the log's last entry. */
  readonly head: string | null;
}

export class Reader {
  private log: { head: string | null; runs: LoggedRun[] } | undefined;

  constructor(
    private readonly records: Records,
    private readonly owners: readonly KeyObject[],
    private readonly approval: HeldApproval,
  ) {}

  /** `seen` is the last entry that was read before. A log without it has been cut or rewritten. */
  async read(seen: string | null): Promise<Reading> {
    const holdings = await this.records.holdings();
    const offered = await openApproval(holdings.approval ?? "", this.owners).catch(() => undefined);
    if (offered && offered.predicate.version > this.approval.current.predicate.version) this.approval.take(offered);
    const opened = await Promise.allSettled(holdings.waivers.map((each) => openOwners("waiver", each, this.owners)));
    const waivers = opened.flatMap((each) => (each.status === "fulfilled" ? [each.value[0].predicate] : []));

    if (!this.log || this.log.head !== holdings.log) {
      const entries = await this.records.log();
      const digests = entries.map(({ envelope }) => sha256(envelope));
      const { runs, flaws } = await openLog(entries);
      if (flaws[0]) throw new Blocked(flaws[0].code, flaws[0].reason);
      if (seen && !digests.includes(seen))
        throw new Blocked("log-invalid", "The attempt log no longer has the entries that the publisher has seen.");
      this.log = { head: digests.at(-1) ?? null, runs: runs.filter(({ state }) => state !== "unfinished") };
    }
    return { current: this.approval.current, ...this.log, waivers, holdings };
  }
}
