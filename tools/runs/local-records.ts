/** A controller's records, read from its folder. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { livenessOf } from "../../controller/state/holder.ts";
import { readLease } from "../../controller/state/lease.ts";
import { RunFolder, runsWithFolder } from "../../controller/state/run-folder.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { readEach, replaceFile } from "../../platform/files.ts";
import type { LogPage } from "../../platform/log/pages.ts";
import { cache } from "../../platform/places.ts";
import type { ControllerState, Records } from "../../service/api/formats.ts";
import { readPlan, type WorkflowPlan } from "../../service/api/plan.ts";
import { freeBytes } from "../run/preflight.ts";

/** Room for a few builds, so that the warning comes before runs are refused. */
const LOW_DISK_BYTES = 10 * 2 ** 30;

function keepSigned(folder: string, envelope: string): void {
  mkdirSync(folder, { recursive: true });
  replaceFile(join(folder, `${sha256(envelope)}.dsse.json`), envelope);
}

export class LocalRecords implements Records {
  readonly log: AttemptLog;
  readonly approvalFile: string;
  private readonly waiverFolder: string;

  constructor(readonly address: string) {
    this.log = new AttemptLog(address);
    this.approvalFile = join(address, "service", "approval.json");
    this.waiverFolder = join(address, "waivers");
  }

  async state(): Promise<ControllerState> {
    const free = Math.min(freeBytes(this.address), freeBytes(cache()));
    return {
      approval: existsSync(this.approvalFile) ? readFileSync(this.approvalFile, "utf8") : null,
      waivers: readEach(this.waiverFolder),
      gaps: readEach(this.log.gapFolder),
      log: this.log.head(),
      disk: { free, low: free < LOW_DISK_BYTES },
      jobs: [],
      gate: this.workflowPlan()?.gate,
    };
  }

  /** The latest plan, if these are the records of a workflow. */
  workflowPlan(): WorkflowPlan | undefined {
    const path = join(this.address, "plan.json");
    return existsSync(path) ? readPlan(path) : undefined;
  }

  logPage(page: number): Promise<LogPage> {
    return this.log.logPage(page);
  }

  /** For a run that has no end, this is an archive of what has been written so far. */
  async evidence(run: string): Promise<Buffer | undefined> {
    const own = await new RunFolder(this.address, run).readArchive();
    if (own) return own;
    const delivered = this.deliveredArchive(run);
    return existsSync(delivered) ? readFile(delivered) : undefined;
  }

  /** A run whose lease cannot be read is not known to be under way. */
  isUnderWay(run: string): boolean {
    try {
      const lease = readLease(this.address, run);
      return lease !== undefined && livenessOf(lease) === "alive";
    } catch {
      return false;
    }
  }

  async bundle(digest: string): Promise<Buffer | undefined> {
    return findBundle(digest, this.address);
  }

  /** Evidence that a verifier delivers is stored apart, so that it can never replace this controller's own evidence. */
  deliveredArchive(run: string): string {
    return join(this.address, "service", `${run}.tar.gz`);
  }

  async waive(waiver: string): Promise<void> {
    keepSigned(this.waiverFolder, waiver);
  }

  async acceptGap(gap: string): Promise<void> {
    keepSigned(this.log.gapFolder, gap);
  }

  async keptStorage(): Promise<string[]> {
    return runsWithFolder(this.address).filter((run) => existsSync(new RunFolder(this.address, run).storage));
  }

  /** The storage that a run keeps, as a .tar.gz. */
  async storage(run: string): Promise<Buffer> {
    const folder = new RunFolder(this.address, run);
    const isKept = existsSync(folder.storage) && !this.isUnderWay(run);
    if (!isKept) throw new Blocked("not-found", `The controller keeps no storage of ${run}.`);
    return folder.packStorage();
  }

  /** Removes the storage that a run keeps. */
  removeStorage(run: string): Promise<void> {
    return new RunFolder(this.address, run).removeStorage();
  }
}
