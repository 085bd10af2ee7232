/**
 * A one-file program unpacks itself into a new folder in $TMPDIR at each start, and removes that folder when it exits.
 * assay's kill leaves it no time for that, so assay removes the folder.
 */
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Unpacks } from "../../evidence-schema/launch.ts";

/** A program unpacks into one folder. A candidate that makes thousands must not keep the controller busy. */
const MAX_FOLDERS = 8;

/** The folders that one server has unpacked at its latest start. */
export class Unpacked {
  /** Set while the server starts. What was there before belongs to a scenario, or to another server on this storage. */
  private beforeStart: ReadonlySet<string> | undefined;
  private atEndOfStart: readonly string[] = [];

  /** `tmp` is the server's $TMPDIR on this machine. */
  constructor(
    private readonly tmp: string,
    private readonly recipe: Unpacks,
  ) {}

  get maxBytes(): number {
    return this.recipe.maxBytes;
  }

  beginStart(): void {
    this.beforeStart = new Set(this.matching());
  }

  /** What appears from now on is an ordinary file of the server, whatever its name. */
  endStart(): void {
    this.atEndOfStart = this.folders();
    this.beforeStart = undefined;
  }

  folders(): readonly string[] {
    const { beforeStart } = this;
    if (!beforeStart) return this.atEndOfStart;
    const added = this.matching().filter((path) => !beforeStart.has(path));
    return added.slice(0, MAX_FOLDERS);
  }

  /**
   * Only once the server is dead. Another server may be running on this storage, so this uses only `rm`, which follows
   * no link even if one is swapped in meanwhile. Whatever the server has locked against that stays, and counts as storage.
   */
  async remove(): Promise<void> {
    this.endStart();
    const folders = this.folders();
    if (folders.length === 0) return;
    await new Promise((resolve) => execFile("rm", ["-rf", ...folders], { env: { PATH: "/usr/bin:/bin" } }, resolve));
    this.atEndOfStart = [];
  }

  private matching(): string[] {
    try {
      const names = readdirSync(this.tmp).filter((name) => name.startsWith(this.recipe.prefix));
      return names.map((name) => join(this.tmp, name));
    } catch {
      // The server can lock its own $TMPDIR.
      return [];
    }
  }
}
