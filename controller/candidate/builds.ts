/** The cache of built artifacts. Only the controller writes here. An artifact is measured again whenever a file of it has been touched. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { canonicalJson, sha256 } from "../../evidence-schema/digest.ts";
import { Provenance } from "../../evidence-schema/statements.ts";
import { replaceFile } from "../../platform/files.ts";
import { removeTree } from "../state/remove.ts";
import { checkStamps, measure, stamps } from "./measure.ts";

export const Build = Provenance.omit({ run: true, approval: true, aliases: true });
export type Build = Omit<Provenance, "run" | "approval" | "aliases">;

/** Where a run builds. It is on the cache's file system, so that the result can be moved in at once. */
export function draftOf(cache: string, run: string): string {
  return join(cache, "drafts", run);
}

/** `stamps` are those of the files when they were measured. */
const Entry = Build.extend({ stamps: z.string().optional() });

export class Builds {
  /** The stamps of each artifact that was taken. */
  private readonly taken = new Map<string, string>();

  constructor(private readonly cache: string) {}

  folder({ artifact }: Build): string {
    return join(this.cache, "artifacts", artifact);
  }

  /** `inputs` is all that decides what a build makes. */
  async find(inputs: object, signal: AbortSignal): Promise<Build | undefined> {
    const entry = this.read(this.entry(inputs));
    if (!entry || !existsSync(this.folder(entry))) return undefined;
    const { stamps: measured, ...build } = entry;
    const folder = this.folder(build);
    const now = stamps(folder);
    if (now === measured || (await measure(folder, signal)) === build.artifact) return this.take(inputs, build, now);
    await removeTree(folder);
    return undefined;
  }

  /** `made` has just been measured. */
  async keep(inputs: object, build: Build, made: string, signal: AbortSignal): Promise<Build> {
    for (const name of ["artifacts", "builds"]) mkdirSync(join(this.cache, name), { recursive: true });
    const folder = this.folder(build);
    try {
      renameSync(made, folder);
    } catch (error) {
      // Another run may have made the very same files, and be using them.
      const now = stamps(folder);
      if (!existsSync(folder)) throw error;
      if ((await measure(folder, signal)) === build.artifact) return this.take(inputs, build, now);
      await removeTree(folder);
      renameSync(made, folder);
    }
    return this.take(inputs, build, stamps(folder));
  }

  /** Gives what throws if the artifact has been touched since it was found or kept. */
  watch(build: Build): () => void {
    return () => checkStamps(this.folder(build), this.taken.get(build.artifact));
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

  /** The entry is written anew each time, and so its time says when it was used last. */
  private take(inputs: object, build: Build, now: string): Build {
    this.taken.set(build.artifact, now);
    replaceFile(this.entry(inputs), JSON.stringify({ ...build, stamps: now }));
    return build;
  }

  private entry(inputs: object): string {
    return join(this.cache, "builds", `${sha256(canonicalJson(inputs))}.json`);
  }

  private read(entry: string): z.infer<typeof Entry> | undefined {
    try {
      return Entry.parse(JSON.parse(readFileSync(entry, "utf8")));
    } catch {
      return undefined;
    }
  }
}
