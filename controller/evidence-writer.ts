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
    const file = this.files.get(name) ?? {
      own: openSync(join(this.folder, name), "wx"),
      copy: this.onCopy(() => (this.out ? openSync(join(this.out, name), "wx") : undefined)),
      hash: createHash("sha256"),
    };
    this.files.set(name, file);
    const { own, copy, hash } = file;
    writeFileSync(own, content);
    hash.update(content);
    if (copy !== undefined) this.onCopy(() => writeFileSync(copy, content));
  }

  /** Closes the files written so far, and gives their digests. */
  close(): Record<string, string> {
    const digests = [...this.files].map(([name, { own, copy, hash }]) => {
      for (const descriptor of [own, copy]) if (descriptor !== undefined) closeSync(descriptor);
      return [name, hash.digest("hex")];
    });
    this.files.clear();
    return Object.fromEntries(digests);
  }

  private onCopy<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.onLostCopy(error);
      return undefined;
    }
  }
}
