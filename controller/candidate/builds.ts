/** The cache of built artifacts. Only the controller writes here, and it measures an artifact each time it takes one. */
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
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
    const build = this.read(inputs);
    if (!build || !existsSync(this.folder(build))) return undefined;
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

  private entry(inputs: object): string {
    return join(this.cache, "builds", `${sha256(canonicalJson(inputs))}.json`);
  }

  private read(inputs: object): Build | undefined {
    try {
      return Build.parse(JSON.parse(readFileSync(this.entry(inputs), "utf8")));
    } catch {
      return undefined;
    }
  }
}
