import { createHash, type Hash } from "node:crypto";
import { closeSync, fsyncSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Writes evidence as it happens. The seal names what was written here, whatever the folder holds by then. */
export class EvidenceWriter {
  private readonly files = new Map<string, { descriptor: number; hash: Hash }>();

  constructor(private readonly folder: string) {}

  append(name: string, content: string | Buffer): void {
    const file = this.files.get(name) ?? {
      descriptor: openSync(join(this.folder, name), "wx"),
      hash: createHash("sha256"),
    };
    this.files.set(name, file);
    writeFileSync(file.descriptor, content);
    file.hash.update(content);
  }

  /** Closes the files written so far, and gives their digests. */
  close(): Record<string, string> {
    const digests = [...this.files].map(([name, { descriptor, hash }]) => {
      fsyncSync(descriptor);
      closeSync(descriptor);
      return [name, hash.digest("hex")];
    });
    this.files.clear();
    return Object.fromEntries(digests);
  }
}
