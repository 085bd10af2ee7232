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

/** A few builds' worth, so that the warning comes before runs are refused. */
const LOW_DISK_BYTES = 10 * 2 ** 30;

export class LocalRecords implements Records {
  readonly approvalFile: string;
  private readonly waivers: string;

  constructor(readonly address: string) {
    this.approvalFile = join(address, "service", "approval.json");
    this.waivers = join(address, "waivers");
  }

  async state(): Promise<ControllerState> {
    const names = existsSync(this.waivers) ? readdirSync(this.waivers).filter((name) => name.endsWith(".json")) : [];
    const free = Math.min(freeBytes(this.address), freeBytes(cache()));
    return {
      approval: existsSync(this.approvalFile) ? readFileSync(this.approvalFile, "utf8") : null,
      waivers: names.sort().map((name) => readFileSync(join(this.waivers, name), "utf8")),
      log: new AttemptLog(this.address).head().digest,
      disk: { free, low: free < LOW_DISK_BYTES },
      jobs: [],
    };
  }

  async log(): Promise<LogEntry[]> {
    return new AttemptLog(this.address).entries();
  }

  /** Of a run that has no end, it is what has been written so far. */
  async evidence(run: string): Promise<Buffer | undefined> {
    const own = await new RunFolder(this.address, run).readArchive();
    return own ?? (existsSync(this.delivered(run)) ? readFile(this.delivered(run)) : undefined);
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

  /** What a verifier brings from another controller lies apart, so it can never take the place of this one's own. */
  delivered(run: string): string {
    return join(this.address, "service", `${run}.tar.gz`);
  }

  async waive(waiver: string): Promise<void> {
    mkdirSync(this.waivers, { recursive: true });
    replaceFile(join(this.waivers, `${sha256(waiver)}.dsse.json`), waiver);
  }

  /** Removes the storage that a run keeps. */
  removeStorage(run: string): Promise<void> {
    return new RunFolder(this.address, run).removeStorage();
  }
}
