/** The cache of built artifacts. Only the controller writes here, and it measures an artifact each time it takes one. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson, sha256 } from "../../evidence-schema/digest.ts";
import { replaceFile } from "../../evidence-schema/disk.ts";
import { Provenance } from "../../evidence-schema/statements.ts";
import { removeTree } from "../state/remove.ts";
import { measure } from "./measure.ts";

export const Build = Provenance.omit({ run: true, approval: true });
export type Build = Omit<Provenance, "run" | "approval">;

/** Where a run builds. It is on the cache's file system, so that the result can be moved in at once. */
export function draftOf(cache: string, run: string): string {
  return join(cache, "drafts", run);
}

export class Builds {
  constructor(private readonly cache: string) {}

  folder({ artifact }: Build): string {
    return join(this.cache, "artifacts", artifact);
  }

  /** `inputs` is all that decides what a build makes. */
  async find(inputs: object, signal: AbortSignal): Promise<Build | undefined> {
    const build = this.read(this.entry(inputs));
    if (!build || !existsSync(this.folder(build))) return undefined;
    utimesSync(this.entry(inputs), new Date(), new Date());
    if ((await measure(this.folder(build), signal)) === build.artifact) return build;
    await removeTree(this.folder(build));
    return undefined;
  }

  keep(inputs: object, build: Build, made: string): Build {
    for (const name of ["artifacts", "builds"]) mkdirSync(join(this.cache, name), { recursive: true });
    // Another run may have made the very same files, and be using them.
    if (!existsSync(this.folder(build))) renameSync(made, this.folder(build));
    replaceFile(this.entry(inputs), JSON.stringify(build));
    return build;
  }

  /** Removes all but the builds that were used last. Only for a cache in which no run is under way. */
  async prune(keep: number): Promise<void> {
    const within = (name: string): string[] =>
      existsSync(join(this.cache, name))
        ? readdirSync(join(this.cache, name)).map((each) => join(this.cache, name, each))
        : [];
    const entries = within("builds").sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const entry of entries.splice(keep)) rmSync(entry);
    const used = entries.flatMap((entry) => this.read(entry) ?? []).map((build) => this.folder(build));
    for (const folder of within("artifacts")) if (!used.includes(folder)) await removeTree(folder);
  }

  private entry(inputs: object): string {
    return join(this.cache, "builds", `${sha256(canonicalJson(inputs))}.json`);
  }

  private read(entry: string): Build | undefined {
    try {
      return Build.parse(JSON.parse(readFileSync(entry, "utf8")));
    } catch {
      return undefined;
    }
  }
}
