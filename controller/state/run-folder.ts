/** What the controller keeps of one run, under its home. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../evidence-schema/disk.ts";
import { removeTree } from "./remove.ts";

export class RunFolder {
  readonly path: string;
  /** There while the run is under way: who runs it, and its scratch files. */
  readonly lease: string;
  readonly work: string;
  /** The evidence as it is written. It becomes the archive. */
  readonly evidence: string;
  /** The candidate's. It stays after a run that did not pass, until it is released. */
  readonly storage: string;
  /** The controller's own copy of the evidence. It stays. */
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

  release(): Promise<void> {
    return removeTree(this.storage);
  }
}
