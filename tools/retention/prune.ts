/** Removes old evidence, reports and storage from a state folder. The attempt log stays, and says what the evidence showed. */
import type { KeyObject } from "node:crypto";
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { withLock } from "../../controller/state/lock.ts";
import { removeTree } from "../../controller/state/remove.ts";
import { RunFolder, runsWithFolder } from "../../controller/state/run-folder.ts";
import { type LoggedRun, pruningOf } from "../../evidence-schema/attempts.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { namesIn } from "../../platform/files.ts";
import type { LocalRecords } from "../runs/local-records.ts";
import type { LastWord } from "./last-word.ts";
import { type Sizes, sizesIn } from "./sizes.ts";

/** A run is pruned when it is older than `seconds`, and the oldest runs while the state folder is over `bytes`. */
export interface Retention {
  readonly seconds?: number | undefined;
  readonly bytes?: number | undefined;
}

export interface PruneRequest {
  readonly records: LocalRecords;
  readonly retention: Retention;
  /** The controller's key, and what it is to sign of a run. Without them, the evidence of approved runs stays. */
  readonly signer: { readonly key: KeyObject; lastWordOn(run: LoggedRun): Promise<LastWord> } | undefined;
  /** The heads and bases of the open changes. Age alone does not prune their runs. If undefined, any change may be open. */
  readonly openCommits: readonly string[] | undefined;
  readonly stop?: AbortSignal | undefined;
}

export interface Pruned {
  readonly runs: number;
  readonly storages: number;
  /** The approved runs that were due, and stay since there is no key to sign with. */
  readonly unsigned: number;
  /** The size of the state folder afterwards. */
  readonly bytes: number;
}

/** The publisher may not have judged a younger run yet. */
const YOUNG_MS = 86_400_000;
/** `assay readiness` judges these again. */
const DAILY_RUNS_KEPT = 15;
/** Pruning stops at this share of the size, which leaves room for the runs until the next pruning. */
const FILL = 0.9;
const BACKUP_WAIT_SECONDS = 900;

/** The runs that have a folder and have been logged to their end, oldest first. */
async function finishedRunsIn(records: LocalRecords): Promise<LoggedRun[]> {
  const ids = new Set(runsWithFolder(records.address));
  const isCleanedUp = ({ run }: LoggedRun): boolean => !existsSync(new RunFolder(records.address, run).lease);
  const runs = (await records.log.read()).select({ runs: [...ids] });
  return runs.filter((run) => ids.has(run.run) && run.state !== "unfinished" && isCleanedUp(run));
}

class Pruning {
  readonly done: { -readonly [Key in keyof Pruned]: number };

  constructor(
    private readonly request: PruneRequest,
    private readonly sizes: Sizes,
  ) {
    this.done = { runs: 0, storages: 0, unsigned: 0, bytes: sizes.total };
  }

  get isTooLarge(): boolean {
    return this.done.bytes > FILL * (this.request.retention.bytes ?? Number.POSITIVE_INFINITY);
  }

  async removeStorage({ run }: LoggedRun): Promise<void> {
    const folder = new RunFolder(this.request.records.address, run);
    if (!existsSync(folder.storage)) return;
    await folder.removeStorage();
    this.done.storages += 1;
    this.done.bytes -= this.sizes.of(run, "storage");
  }

  /** The log entry comes first, so that a crash in between loses nothing. A self-approved run counts for nothing, and needs none. */
  async removeRun(logged: LoggedRun): Promise<void> {
    const { records, signer } = this.request;
    const { run, approval, began } = logged;
    const folder = new RunFolder(records.address, run);
    await this.removeStorage(logged);
    if (!began.selfApproved) {
      if (!signer) {
        this.done.unsigned += 1;
        return;
      }
      const isLogged = pruningOf(logged, publicPem(signer.key)) !== undefined;
      if (!isLogged) await records.log.append({ run, approval }, await signer.lastWordOn(logged), signer.key);
    }
    await removeTree(folder.path);
    this.done.runs += 1;
    this.done.bytes -= this.sizes.of(run) - this.sizes.of(run, "storage");
  }
}

/** A verifier delivers these for runs of other controllers, so this log does not have them. */
function removeDeliveredArchives({ records }: PruneRequest, before: number): void {
  const folder = join(records.address, "service");
  for (const name of namesIn(folder).filter((each) => each.endsWith(".tar.gz"))) {
    if (statSync(join(folder, name)).mtimeMs < before) rmSync(join(folder, name));
  }
}

async function pruneAlone(request: PruneRequest): Promise<Pruned> {
  const { records, retention, stop } = request;
  const runs = await finishedRunsIn(records);
  const pruning = new Pruning(request, await sizesIn(records.address));
  const oldBefore = Date.now() - (retention.seconds ?? Number.POSITIVE_INFINITY) * 1000;
  const openCommits = new Set(request.openCommits);
  const lastDailyRuns = runs.filter(({ began }) => began.daily).slice(-DAILY_RUNS_KEPT);
  const mayGo = (run: LoggedRun): boolean =>
    run.began.selfApproved || (Date.parse(run.at) < Date.now() - YOUNG_MS && !lastDailyRuns.includes(run));
  const isOld = ({ at }: LoggedRun): boolean => Date.parse(at) < oldBefore;
  const isOpen = ({ began }: LoggedRun): boolean =>
    request.openCommits ? openCommits.has(began.git?.ref ?? "") : began.forPull !== undefined;

  const byAge = new Set(runs.filter((run) => mayGo(run) && isOld(run) && !isOpen(run)));
  const others = runs.filter((run) => mayGo(run) && !byAge.has(run));
  for (const run of byAge) if (!stop?.aborted) await pruning.removeRun(run);
  // Storage proves nothing, so it goes before any evidence. The evidence of open changes goes last.
  for (const run of runs) if (isOld(run) || pruning.isTooLarge) await pruning.removeStorage(run);
  for (const run of [...others.filter((each) => !isOpen(each)), ...others.filter(isOpen)]) {
    if (pruning.isTooLarge && !stop?.aborted) await pruning.removeRun(run);
  }
  removeDeliveredArchives(request, oldBefore);
  return pruning.done;
}

export function prune(request: PruneRequest): Promise<Pruned> {
  return withLock(request.records.address, "pruning", BACKUP_WAIT_SECONDS, () => pruneAlone(request));
}
