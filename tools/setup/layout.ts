/** The folders that `assay setup` writes, and how a file gets into one. */
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { keyFiles } from "../../platform/inputs.ts";
import { built } from "../../platform/places.ts";
import { BESIDE } from "../../service/api/settings-file.ts";

/** Each has the secrets of one machine, or of one of the workflow's environments. `repository` has none. */
export type Folder = "owner" | "controller" | "publisher" | "planner" | "repository";

export class Layout {
  constructor(readonly root: string) {}

  path(folder: Folder, name = ""): string {
    return join(this.root, folder, name);
  }

  has(folder: Folder, name: string): boolean {
    return existsSync(this.path(folder, name));
  }

  /** Whether the folder has gone to its machine with its secrets. A second set-up then writes only its public files. */
  hasMoved(folder: Folder): boolean {
    return folder === "controller" && !this.has(folder, keyFiles(BESIDE.keys, "controller").secret);
  }

  write(folder: Folder, name: string, content: string | Buffer): void {
    writeFileSync(this.prepare(folder, name), content);
  }

  /** For files that are no secret. Nothing happens if `from` lacks the file. */
  copy(from: Folder, to: Folder, ...names: string[]): void {
    for (const name of names.filter((each) => this.has(from, each)))
      copyFileSync(this.path(from, name), this.prepare(to, name));
  }

  /** One of the files in the package's folder `automation`. */
  copyTemplate(template: string, to: Folder): void {
    copyFileSync(templateFile(template), this.prepare(to, template));
  }

  /** A secret is never written over. */
  keepSecret(folder: Folder, name: string, content: string): void {
    const path = this.prepare(folder, name);
    if (!existsSync(path)) writeFileSync(path, content, { flag: "wx", mode: 0o600 });
    else if (readFileSync(path, "utf8") !== content) {
      throw new UsageError(
        `${path} holds another secret, and a secret is never written over. To replace it, move it away.`,
      );
    }
  }

  private prepare(folder: Folder, name: string): string {
    const path = this.path(folder, name);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return path;
  }
}

export function templateFile(name: string): string {
  return built(`../automation/${name}`);
}
