/** A commit that is built by the commands of the launch recipe. */
import { join } from "node:path";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { type BuildRecipe, commandOf } from "../../evidence-schema/launch.ts";
import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { type Build, Builds } from "./builds.ts";
import { buildWithCommands } from "./command-build.ts";
import { Repository } from "./git.ts";
import { startWithCommand } from "./start.ts";
import { findBuildToolchain } from "./toolchains/find.ts";

type Spec = Extract<CandidateSpec, { kind: "git" }>;

export async function buildCheckout(run: Run, recipe: BuildRecipe, spec: Spec): Promise<Artifact> {
  const { cache, sandboxed, manifest } = run.plan;
  const builds = new Builds(cache);
  const repository = new Repository(run, join(run.folder.work, "git"));
  const source = await run.stage("fetch", `Fetching ${spec.ref} from git`, () =>
    repository.resolve(spec.location, spec.ref, spec.base),
  );
  const toolchains = await Promise.all([...new Set(recipe.toolchains)].map((name) => findBuildToolchain(run, name)));

  // Commits with the same tree share a build. A run in the sandbox never gets what was built outside it.
  const key = {
    tree: source.tree,
    commands: recipe.commands,
    toolchains: toolchains.map(({ version }) => version),
    machine: `${process.platform} ${process.arch}`,
    sandboxed,
  };
  async function buildAnew(): Promise<Build> {
    const writeSource = (folder: string): Promise<void> => repository.writeTree(source.tree, folder);
    const made = await buildWithCommands(run, { source, writeSource, toolchains, commands: recipe.commands });
    // Another run may have been quicker.
    return (await builds.find(key, run.signal)) ?? builds.keep(key, made, run.signal);
  }

  const cached = await builds.find(key, run.signal);
  return run.stage("build", `${cached ? "Reusing the build of" : "Building"} ${source.commit}`, async (warm) => {
    if (cached) warm();
    const build = cached ?? (await buildAnew());
    return {
      candidate: { kind: "git", revision: source.commit, artifact: build.artifact },
      // Another commit with the same tree may have made these files.
      build: { ...build, source },
      ...startWithCommand(commandOf(manifest.launch), builds.folder(build), sandboxed),
      checkUnchanged: builds.watch(build),
      warm: cached !== undefined,
    };
  });
}
