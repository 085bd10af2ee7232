/** What the controller keeps of one run, under its home. */
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { packArchive } from "../../evidence-schema/archive.ts";
import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import { readFolder } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { namesIn, replaceFile } from "../../platform/files.ts";
import { MAX_TRANSFER_BYTES } from "../../platform/http.ts";
import { removeTree } from "./remove.ts";

/** The ids of the runs that have a folder, oldest first. A name with a dot is no run's. */
export function runsWithFolder(home: string): string[] {
  return namesIn(join(home, "runs")).filter((name) => !name.includes("."));
}

export class RunFolder {
  readonly path: string;
  /** The lease and the scratch files in `work` stay until the run is logged and cleaned up. */
  readonly lease: string;
  readonly work: string;
  /** The evidence as it is written. It becomes the archive. */
  readonly evidence: string;
  /** The candidate's files. After a run that did not pass, they stay until a user removes them. */
  readonly storage: string;
  /** The controller's own copy of the evidence. It stays until it is pruned. */
  readonly archive: string;

  constructor(home: string, run: string) {
    this.path = join(home, "runs", run);
    this.lease = join(home, "leases", run);
    this.work = join(this.path, "work");
    this.evidence = join(this.path, "evidence");
    this.storage = join(this.path, "storage");
    this.archive = join(this.path, "evidence.tar.gz");
  }

  /** A service's HTML report, compressed. Whoever knows the seal's digest may read it. */
  report(seal: string): string {
    return join(this.path, `report-${seal}.html.gz`);
  }

  keep(archive: Buffer): void {
    replaceFile(this.archive, archive);
    rmSync(this.evidence, { recursive: true, force: true });
  }

  /** The kept archive, or else an archive of what has been written so far. Undefined if there is neither. */
  async readArchive(): Promise<Buffer | undefined> {
    let packed: Buffer | undefined;
    try {
      const isUnpacked = !existsSync(this.archive) && existsSync(join(this.evidence, FILES.approval));
      if (isUnpacked) packed = await packArchive(readFolder(this.evidence));
    } catch (error) {
      if (!existsSync(this.archive)) throw error;
    }
    // A controller may have kept the archive meanwhile, and removed the folder while it was being read.
    return existsSync(this.archive) ? readFileSync(this.archive) : packed;
  }

  /** Keeps what a dead controller had written. If two controllers do so at once, both give the archive that was kept first. */
  async keepUnfinished(): Promise<Buffer | undefined> {
    const archive = await this.readArchive();
    if (!archive) return undefined;
    const draft = `${this.archive}.${randomUUID()}`;
    try {
      writeFileSync(draft, archive, { flush: true });
      linkSync(draft, this.archive);
    } catch (error) {
      if (!existsSync(this.archive)) throw error;
    } finally {
      rmSync(draft, { force: true });
    }
    rmSync(this.evidence, { recursive: true, force: true });
    return readFileSync(this.archive);
  }

  /** `tar` stores a link as a link, so the candidate cannot have another file of this machine packed. */
  async packStorage(): Promise<Buffer> {
    const options = {
      cwd: this.path,
      env: { PATH: "/usr/bin:/bin" },
      encoding: "buffer",
      maxBuffer: MAX_TRANSFER_BYTES,
    } as const;
    try {
      return (await promisify(execFile)("tar", ["-czf", "-", "storage"], options)).stdout;
    } catch (error) {
      throw new Blocked("request-refused", `${this.storage} cannot be packed into 256 MiB: ${messageOf(error)}`);
    }
  }

  removeStorage(): Promise<void> {
    return removeTree(this.storage);
  }
}
