/** Builds a release with the dependencies of its day, or a commit with those of its lock file. */

import { join } from "node:path";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { revisionOf } from "../../evidence-schema/candidate.ts";
import { pythonOf } from "../../evidence-schema/manifest.ts";
import type { Run } from "../run.ts";
import { INSIDE } from "../sandbox/policy.ts";
import type { Artifact } from "./artifact.ts";
import { pythonMounts } from "./build-environment.ts";
import { Builds } from "./builds.ts";
import { Repository } from "./git.ts";
import { buildWithUv } from "./python-build.ts";
import { findToolchain, lookUp, type Toolchain, withTodaysDependencies } from "./uv.ts";

type Buildable = Extract<CandidateSpec, { kind: "release" | "git" }>;

export async function build(run: Run, spec: Buildable): Promise<Artifact> {
  const { cache, sandboxed, manifest } = run.plan;
  const { packages, version, args } = pythonOf(manifest.launch);
  const builds = new Builds(cache);
  const repository = new Repository(run, join(run.folder.work, "git"));
  let toolchain: Toolchain;
  // Outside the sandbox, an environment is tied to the path of its interpreter.
  const inputsOf = (revision: string): object => ({
    revision,
    packages,
    python: toolchain.version,
    at: sandboxed || toolchain.python,
  });

  const asked = spec.kind === "git" ? `${spec.ref} from git` : `release ${spec.version}`;
  const { source, found } = await run.stage("fetch", `Fetching ${asked}`, async (warm) => {
    toolchain = await findToolchain(run, version, true);
    const known =
      spec.kind === "release" && !spec.today ? await builds.find(inputsOf(spec.version), run.signal) : undefined;
    if (known) warm();
    if (known) return { source: known.source, found: known };
    if (spec.kind === "git") return { source: await repository.resolve(spec.location, spec.ref, spec.base) };
    const published = await lookUp(run, toolchain, packages[0], spec.version);
    return { source: { kind: "release" as const, ...(spec.today ? withTodaysDependencies(published) : published) } };
  });

  const revision = revisionOf(source);
  return run.stage("build", `${found ? "Reusing the build of" : "Building"} ${revision}`, async (warm) => {
    const dated = source.kind === "release" && spec.kind === "release" && spec.today ? ` ${source.cutOff}` : "";
    const inputs = inputsOf(source.kind === "git" ? source.tree : revision + dated);
    let result = found ?? (await builds.find(inputs, run.signal));
    const reused = result !== undefined;
    if (result) warm();
    else {
      const writeSource =
        source.kind === "git" ? (to: string): Promise<void> => repository.writeTree(source.tree, to) : undefined;
      const [made, folder] = await buildWithUv(run, toolchain, { name: "candidate", source, packages, writeSource });
      // Another run may have been quicker.
      result = (await builds.find(inputs, run.signal)) ?? (await builds.keep(inputs, made, folder, run.signal));
    }
    const folder = builds.folder(result);
    return {
      candidate: { kind: source.kind, revision, artifact: result.artifact },
      // Another commit with the same tree may have made these files.
      build: { ...result, source },
      argv: [join(sandboxed ? INSIDE.artifact : folder, "bin/python"), ...args],
      mounts: [...pythonMounts(toolchain), { from: folder, to: INSIDE.artifact }],
      checkUnchanged: builds.watch(result),
      warm: reused,
    };
  });
}
