/** Reads a controller's records, and checks every signature in them. */
import type { KeyObject } from "node:crypto";
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { flawsAmong } from "../evidence-schema/gaps.ts";
import { type Approval, type Gap, openAll, type Signed, type Waiver } from "../evidence-schema/statements.ts";
import { LogReader } from "../platform/log/reader.ts";
import type { LogView } from "../platform/log/view.ts";
import type { ControllerState, Records } from "../service/api/formats.ts";
import type { KnownFailure } from "./memory.ts";

/** What the owner says. */
interface OwnersWord {
  /** The approval against which runs are published. */
  readonly current: Signed<Approval>;
  readonly waivers: readonly Waiver[];
  readonly gaps: readonly Gap[];
}

/**
 * What the attempt log and the owner say of some runs. With a run, it has every other run of the same source tree.
 * Each list of runs is oldest first.
 */
export interface History extends OwnersWord {
  /** The runs that the log has as ended or as abandoned. */
  readonly finished: readonly LoggedRun[];
  /** All other runs. Each is under way, or its controller has died. */
  readonly unfinished: readonly LoggedRun[];
  /** The unfinished runs whose controller is known to live. */
  readonly underWay: readonly LoggedRun[];
  readonly lostFailures: readonly KnownFailure[];
}

/** All that one round has read from the controller. */
export interface Reading extends OwnersWord {
  /** The controller's own word, which nobody has signed. */
  readonly controller: ControllerState;
  readonly successors: readonly Signed<Approval>[];
  readonly log: LogView;
}

export type Snapshot = Reading & History;

/** Whether the run's controller is known to live. */
export function isUnderWay(run: string, records: Records, { jobs }: ControllerState): boolean {
  if (records.isUnderWay) return records.isUnderWay(run);
  return jobs.some(({ id, state }) => id === run && state === "running");
}

/** `runs` must come from `LogView.select`, so that no attempt at their source trees is left out. */
export function snapshotOf(
  reading: Reading,
  runs: readonly LoggedRun[],
  records: Records,
  lostFailures: readonly KnownFailure[],
): Snapshot {
  const unfinished = runs.filter(({ state }) => state === "unfinished");
  return {
    ...reading,
    finished: runs.filter(({ state }) => state !== "unfinished"),
    unfinished,
    underWay: unfinished.filter(({ run }) => isUnderWay(run, records, reading.controller)),
    lostFailures,
  };
}

/** A log without the entry that was seen has been cut or rewritten, unless the owner has signed for just that cut. */
function checkStillHas(seen: string, log: LogView, gaps: readonly Gap[]): void {
  if (log.has(seen)) return;
  const isAccepted = gaps.some(({ cut }) => cut?.seen === seen && (cut.head === null || log.has(cut.head)));
  if (isAccepted) return;
  throw new Blocked("log-invalid", "The attempt log no longer has the entries that the publisher has seen.");
}

export class ControllerReader {
  private readonly log: LogReader;

  constructor(
    private readonly records: Records,
    private readonly owners: readonly KeyObject[],
    /** The controller must not be able to write to it. */
    indexFolder: string,
    /** Is given the controller's approval, if a trusted owner has signed it. Gives the approval in force. */
    private readonly chooseApproval: (offered: Signed<Approval> | undefined) => Promise<Signed<Approval>>,
  ) {
    this.log = new LogReader(records, indexFolder);
  }

  /** `seenEntry` is the digest of the last entry that was read before. */
  async read(seenEntry: string | null): Promise<Reading> {
    const controller = await this.records.state();
    const [offered] = await openAll("approval", controller.approval ? [controller.approval] : [], this.owners);
    const current = await this.chooseApproval(offered);
    const waivers = (await openAll("waiver", controller.waivers, this.owners)).map(({ predicate }) => predicate);
    const gaps = (await openAll("gap", controller.gaps, this.owners)).map(({ predicate }) => predicate);
    const successors = await openAll("approval", controller.gate?.successors ?? [], this.owners);

    const log = await this.log.read();
    const [flaw] = flawsAmong(log.breaks, gaps);
    if (flaw) throw new Blocked(flaw.code, flaw.reason);
    if (seenEntry !== null) checkStillHas(seenEntry, log, gaps);
    return { current, waivers, gaps, controller, successors, log };
  }
}
