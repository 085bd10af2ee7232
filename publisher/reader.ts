/** Reads a controller's records, and checks every signature in them. */
import type { KeyObject } from "node:crypto";
import { type LoggedRun, openLog } from "../evidence-schema/attempts.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { type Approval, openAll, type Signed, type Waiver } from "../evidence-schema/statements.ts";
import type { ControllerState, Records } from "../service/api/formats.ts";

/** What the attempt log and the owner say. Each list of runs is oldest first. */
export interface History {
  /** The approval against which runs are published. */
  readonly current: Signed<Approval>;
  /** The runs that the log has as ended or as abandoned. */
  readonly finished: readonly LoggedRun[];
  /** All other runs. Each is under way, or its controller has died. */
  readonly unfinished: readonly LoggedRun[];
  /** The unfinished runs whose controller is known to live. */
  readonly underWay: readonly LoggedRun[];
  readonly waivers: readonly Waiver[];
}

/** All that one round knows of the controller. */
export interface Snapshot extends History {
  /** The controller's own word, which nobody has signed. */
  readonly controller: ControllerState;
  readonly successors: readonly Signed<Approval>[];
  /** The digest of the log's last entry. */
  readonly lastEntry: string | null;
}

interface Log {
  readonly lastEntry: string | null;
  readonly runs: readonly LoggedRun[];
}

/** Whether the run's controller is known to live. */
export function isUnderWay(run: string, records: Records, { jobs }: ControllerState): boolean {
  if (records.isUnderWay) return records.isUnderWay(run);
  return jobs.some(({ id, state }) => id === run && state === "running");
}

export class ControllerReader {
  private log: Log | undefined;

  constructor(
    private readonly records: Records,
    private readonly owners: readonly KeyObject[],
    /** Is given the controller's approval, if a trusted owner has signed it. Gives the approval in force. */
    private readonly chooseApproval: (offered: Signed<Approval> | undefined) => Promise<Signed<Approval>>,
  ) {}

  /** `seenEntry` is the digest of the last entry that was read before. A log without it has been cut or rewritten. */
  async read(seenEntry: string | null): Promise<Snapshot> {
    const controller = await this.records.state();
    const [offered] = await openAll("approval", controller.approval ? [controller.approval] : [], this.owners);
    const current = await this.chooseApproval(offered);
    const waivers = await openAll("waiver", controller.waivers, this.owners);
    const successors = await openAll("approval", controller.gate?.successors ?? [], this.owners);

    if (!this.log || this.log.lastEntry !== controller.log) this.log = await this.readLog(seenEntry);
    const { runs, lastEntry } = this.log;
    const unfinished = runs.filter(({ state }) => state === "unfinished");
    return {
      current,
      finished: runs.filter(({ state }) => state !== "unfinished"),
      unfinished,
      underWay: unfinished.filter(({ run }) => isUnderWay(run, this.records, controller)),
      waivers: waivers.map(({ predicate }) => predicate),
      controller,
      successors,
      lastEntry,
    };
  }

  private async readLog(seenEntry: string | null): Promise<Log> {
    const entries = await this.records.log();
    const { runs, flaws } = await openLog(entries);
    if (flaws[0]) throw new Blocked(flaws[0].code, flaws[0].reason);
    const digests = entries.map(({ envelope }) => sha256(envelope));
    if (seenEntry !== null && !digests.includes(seenEntry)) {
      throw new Blocked("log-invalid", "The attempt log no longer has the entries that the publisher has seen.");
    }
    return { lastEntry: digests.at(-1) ?? null, runs };
  }
}
