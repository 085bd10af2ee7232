/** Builds a Python server: a release with the dependencies of its day, or a commit with those of its lock file. */

import { join } from "node:path";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { revisionOf, type Source } from "../../evidence-schema/candidate.ts";
import { pythonOf } from "../../evidence-schema/launch.ts";
import type { Run } from "../run.ts";
import { INSIDE } from "../sandbox/policy.ts";
import type { Artifact } from "./artifact.ts";
import { pythonMounts } from "./build-environment.ts";
import { type Build, Builds } from "./builds.ts";
import { Repository } from "./git.ts";
import { buildWithUv } from "./python-build.ts";
import { serverPackageOf } from "./requirements.ts";
import { findToolchain, lookUp, type Toolchain, withTodaysDependencies } from "./uv.ts";

type Buildable = Extract<CandidateSpec, { kind: "release" | "git" }>;

interface Fetched {
  readonly toolchain: Toolchain;
  readonly source: Source;
  /** A release's build, if the cache has it. The package index is then not asked. */
  readonly cached?: Build | undefined;
}

export function cacheKey({ plan }: Run, toolchain: Toolchain, revision: string): object {
  const { packages } = pythonOf(plan.manifest.launch);
  // Outside the sandbox, an environment is tied to the path of its interpreter.
  const at = plan.sandboxed ? true : toolchain.python;
  return { revision, packages, python: toolchain.version, at };
}

/** Commits with the same tree share a build. A release with today's dependencies has a build for each day. */
function cachedRevision(spec: Buildable, source: Source): string {
  if (source.kind === "git") return source.tree;
  const hasTodaysDependencies = spec.kind === "release" && spec.today;
  if (source.kind === "release" && hasTodaysDependencies) return `${source.version} ${source.cutOff}`;
  return revisionOf(source);
}

async function fetchSource(run: Run, spec: Buildable, builds: Builds, repository: Repository): Promise<Fetched> {
  const { launch } = run.plan.manifest;
  const name = serverPackageOf(launch);
  const { version } = pythonOf(launch);
  const toolchain = await findToolchain(run, version, true);
  if (spec.kind === "git") return { toolchain, source: await repository.resolve(spec.location, spec.ref, spec.base) };
  if (!spec.today) {
    const cached = await builds.find(cacheKey(run, toolchain, spec.version), run.signal);
    if (cached) return { toolchain, source: cached.source, cached };
  }
  const published = await lookUp(run, toolchain, name, spec.version);
  const release = spec.today ? withTodaysDependencies(published) : published;
  return { toolchain, source: { kind: "release", ...release } };
}

export async function build(run: Run, spec: Buildable): Promise<Artifact> {
  const { cache, sandboxed, manifest } = run.plan;
  const { packages, args } = pythonOf(manifest.launch);
  const builds = new Builds(cache);
  const repository = new Repository(run, join(run.folder.work, "git"));

  const asked = spec.kind === "git" ? `${spec.ref} from git` : `release ${spec.version}`;
  const { toolchain, source, cached } = await run.stage("fetch", `Fetching ${asked}`, async (warm) => {
    const fetched = await fetchSource(run, spec, builds, repository);
    if (fetched.cached) warm();
    return fetched;
  });

  const key = cacheKey(run, toolchain, cachedRevision(spec, source));
  async function buildAnew(): Promise<Build> {
    const writeSource =
      source.kind === "git" ? (to: string): Promise<void> => repository.writeTree(source.tree, to) : undefined;
    const made = await buildWithUv(run, toolchain, { name: "candidate", source, packages, writeSource });
    // Another run may have been quicker.
    return (await builds.find(key, run.signal)) ?? builds.keep(key, made, run.signal);
  }

  const revision = revisionOf(source);
  return run.stage("build", `${cached ? "Reusing the build of" : "Building"} ${revision}`, async (warm) => {
    const reused = cached ?? (await builds.find(key, run.signal));
    if (reused) warm();
    const result = reused ?? (await buildAnew());
    const folder = builds.folder(result);
    return {
      candidate: { kind: source.kind, revision, artifact: result.artifact },
      // Another commit with the same tree may have made these files.
      build: { ...result, source },
      argv: [join(sandboxed ? INSIDE.artifact : folder, "bin/python"), ...args],
      mounts: [...pythonMounts(toolchain), { from: folder, to: INSIDE.artifact }],
      checkUnchanged: builds.watch(result),
      warm: reused !== undefined,
    };
  });
}
