/** The cache of built artifacts. Only the controller writes here. An artifact is measured again whenever a file of it has been touched. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { canonicalJson, sha256 } from "../../evidence-schema/digest.ts";
import { Provenance } from "../../evidence-schema/statements.ts";
import { replaceFile } from "../../platform/files.ts";
import { removeTree } from "../state/remove.ts";
import { measure } from "./measure.ts";
import { checkUnchanged, type Snapshot, stampOf, takeSnapshot } from "./snapshot.ts";

export const Build = Provenance.omit({ run: true, approval: true, aliases: true });
export type Build = Omit<Provenance, "run" | "approval" | "aliases">;

/** A build that has just been measured, and is not yet in the cache. */
export interface NewBuild {
  readonly build: Build;
  readonly folder: string;
}

/** Where a run builds. The folder is on the cache's file system, so that the result can be moved in at once. */
export function draftOf(cache: string, run: string): string {
  return join(cache, "drafts", run);
}

/** `stamps` is what `stampOf` gave for the files when they were measured. */
const Entry = Build.extend({ stamps: z.string().optional() });

export class Builds {
  /** By digest, each artifact as it was when this run found or kept it. */
  private readonly snapshots = new Map<string, Snapshot>();

  constructor(private readonly cache: string) {}

  folder({ artifact }: Build): string {
    return join(this.cache, "artifacts", artifact);
  }

  /** `inputs` is the cache key: all that decides what a build makes. */
  async find(inputs: object, signal: AbortSignal): Promise<Build | undefined> {
    const entry = this.read(this.entryPath(inputs));
    if (!entry || !existsSync(this.folder(entry))) return undefined;
    const { stamps, ...build } = entry;
    const folder = this.folder(build);
    const snapshot = takeSnapshot(folder);
    const isUntouched = stampOf(snapshot) === stamps;
    const digest = isUntouched ? build.artifact : await measure(folder, signal);
    if (digest === build.artifact) return this.use(inputs, build, snapshot);
    await removeTree(folder);
    return undefined;
  }

  /** Moves a new build into the cache. */
  async keep(inputs: object, { build, folder: draft }: NewBuild, signal: AbortSignal): Promise<Build> {
    for (const name of ["artifacts", "builds"]) mkdirSync(join(this.cache, name), { recursive: true });
    const folder = this.folder(build);
    try {
      renameSync(draft, folder);
    } catch (error) {
      if (!existsSync(folder)) throw error;
      // Another run may have made the very same files, and be using them.
      const snapshot = takeSnapshot(folder);
      const digest = await measure(folder, signal);
      if (digest === build.artifact) return this.use(inputs, build, snapshot);
      await removeTree(folder);
      renameSync(draft, folder);
    }
    return this.use(inputs, build, takeSnapshot(folder));
  }

  /** Gives a check that rejects if the artifact has changed since it was found or kept. */
  watch(build: Build): () => Promise<void> {
    const snapshot = this.snapshots.get(build.artifact);
    if (!snapshot) throw new Error(`The artifact ${build.artifact} was neither found in the cache nor kept there.`);
    const hasSameContent = async (): Promise<boolean> => (await measure(this.folder(build))) === build.artifact;
    return () => checkUnchanged([snapshot], hasSameContent);
  }

  /**
   * Removes all but the `keep` builds that were used last, and gives how many it removed.
   * What was used or made after `busySince` stays too, since a run that is under way may need it.
   */
  async prune(keep: number, busySince = Date.now()): Promise<number> {
    const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
    const newestFirst = this.pathsIn("builds").sort((a, b) => changedAt(b) - changedAt(a));
    const unused = newestFirst.slice(keep).filter((path) => changedAt(path) <= busySince);
    for (const path of unused) rmSync(path, { force: true });
    const keptFolders = this.pathsIn("builds")
      .flatMap((path) => this.read(path) ?? [])
      .map((build) => this.folder(build));
    for (const folder of this.pathsIn("artifacts")) {
      if (!keptFolders.includes(folder) && changedAt(folder) <= busySince) await removeTree(folder);
    }
    return unused.length;
  }

  private pathsIn(name: string): string[] {
    const folder = join(this.cache, name);
    return existsSync(folder) ? readdirSync(folder).map((each) => join(folder, each)) : [];
  }

  /** The entry is written anew each time, so its file's time says when the build was used last. */
  private use(inputs: object, build: Build, snapshot: Snapshot): Build {
    this.snapshots.set(build.artifact, snapshot);
    replaceFile(this.entryPath(inputs), JSON.stringify({ ...build, stamps: stampOf(snapshot) }));
    return build;
  }

  private entryPath(inputs: object): string {
    return join(this.cache, "builds", `${sha256(canonicalJson(inputs))}.json`);
  }

  /** Undefined if the entry is missing or damaged. The build is then made again. */
  private read(entry: string): z.infer<typeof Entry> | undefined {
    try {
      return Entry.parse(JSON.parse(readFileSync(entry, "utf8")));
    } catch {
      return undefined;
    }
  }
}
