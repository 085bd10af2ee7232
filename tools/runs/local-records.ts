/** A controller's records, read from its folder. */

import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { isHeld, readLease } from "../../controller/state/lease.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import type { LogEntry } from "../../evidence-schema/attempts.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { replaceFile } from "../../platform/files.ts";
import { cache } from "../../platform/places.ts";
import type { ControllerState, Records } from "../../service/api/formats.ts";
import { freeBytes } from "../run/preflight.ts";

/** Room for a few builds, so that the warning comes before runs are refused. */
const LOW_DISK_BYTES = 10 * 2 ** 30;

export class LocalRecords implements Records {
  readonly approvalFile: string;
  private readonly waiverFolder: string;

  constructor(readonly address: string) {
    this.approvalFile = join(address, "service", "approval.json");
    this.waiverFolder = join(address, "waivers");
  }

  async state(): Promise<ControllerState> {
    const names = existsSync(this.waiverFolder)
      ? readdirSync(this.waiverFolder).filter((name) => name.endsWith(".json"))
      : [];
    const free = Math.min(freeBytes(this.address), freeBytes(cache()));
    return {
      approval: existsSync(this.approvalFile) ? readFileSync(this.approvalFile, "utf8") : null,
      waivers: names.sort().map((name) => readFileSync(join(this.waiverFolder, name), "utf8")),
      log: new AttemptLog(this.address).head().digest,
      disk: { free, low: free < LOW_DISK_BYTES },
      jobs: [],
    };
  }

  async log(): Promise<LogEntry[]> {
    return new AttemptLog(this.address).entries();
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
      return lease !== undefined && isHeld(lease);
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
    mkdirSync(this.waiverFolder, { recursive: true });
    replaceFile(join(this.waiverFolder, `${sha256(waiver)}.dsse.json`), waiver);
  }

  /** Removes the storage that a run keeps. */
  removeStorage(run: string): Promise<void> {
    return new RunFolder(this.address, run).removeStorage();
  }
}
