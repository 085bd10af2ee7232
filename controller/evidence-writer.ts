import { createHash, type Hash } from "node:crypto";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";

interface OpenFile {
  readonly own: number;
  readonly copy: number | undefined;
  readonly hash: Hash;
}

/**
 * Writes evidence as it happens: into the controller's own folder, and a copy into the caller's.
 * So whatever becomes of the copy, the attempt can be judged and logged.
 */
export class EvidenceWriter {
  private readonly files = new Map<string, OpenFile>();

  constructor(
    private readonly folder: string,
    private readonly out: string | undefined,
    private readonly onLostCopy: (error: unknown) => void,
  ) {}

  append(name: string, content: string | Buffer): void {
    const { own, copy, hash } = this.files.get(name) ?? this.open(name);
    writeFileSync(own, content);
    hash.update(content);
    if (copy !== undefined) this.onCopy(() => writeFileSync(copy, content));
  }

  /** Closes the files written so far, and gives their digests. */
  close(): Record<string, string> {
    const digests: Record<string, string> = {};
    for (const [name, { own, copy, hash }] of this.files) {
      closeSync(own);
      if (copy !== undefined) closeSync(copy);
      digests[name] = hash.digest("hex");
    }
    this.files.clear();
    return digests;
  }

  private open(name: string): OpenFile {
    const { out } = this;
    const own = openSync(join(this.folder, name), "wx");
    const copy = out ? this.onCopy(() => openSync(join(out, name), "wx")) : undefined;
    const file = { own, copy, hash: createHash("sha256") };
    this.files.set(name, file);
    return file;
  }

  /** Trouble with the caller's copy is reported, and does not stop the controller's own writing. */
  private onCopy<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.onLostCopy(error);
      return undefined;
    }
  }
}
