/** Builds a release with the dependencies of its day, or a commit with those of its lock file. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { FILES } from "../../evidence-schema/files.ts";
import type { Source } from "../../evidence-schema/verdict.ts";
import { lastWords, Tail } from "../hosting/tail.ts";
import type { CandidateSpec } from "../plan.ts";
import type { Run } from "../run.ts";
import { INSIDE } from "../sandbox/policy.ts";
import { removeTree } from "../state/remove.ts";
import type { Artifact } from "./artifact.ts";
import { type Build, Builds, draftOf } from "./builds.ts";
import { Repository } from "./git.ts";
import { measure } from "./measure.ts";
import { findToolchain, lookUp, type Toolchain } from "./uv.ts";
import { bareWorkshop, confinedWorkshop, pythonMounts, type Workshop } from "./workshop.ts";

type Buildable = Extract<CandidateSpec, { kind: "release" | "git" }>;

function installation(source: Source, packages: readonly string[], { venv, python }: Workshop): string[][] {
  const flags = ["--compile-bytecode", "--link-mode=copy"];
  const install =
    source.kind === "release"
      ? [
          "pip",
          "install",
          "--python",
          venv,
          "--exclude-newer",
          source.cutOff,
          ...packages.map((name) => `${name}==${source.version}`),
        ]
      : [
          "sync",
          "--python",
          python,
          "--frozen",
          "--no-dev",
          "--no-editable",
          ...packages.flatMap((name) => ["--package", name]),
        ];
  return [
    ["venv", "--no-project", "--relocatable", "--allow-existing", "--python", python, venv],
    [...install, ...flags],
  ];
}

async function make(run: Run, toolchain: Toolchain, source: Source, repository: Repository): Promise<[Build, string]> {
  const { cache, sandboxed, manifest, configuration } = run.plan;
  const draft = draftOf(cache, run.id);
  run.defer("clean-up", () => removeTree(draft));
  const bench = { venv: join(draft, "venv"), work: join(draft, "work"), log: new Tail(configuration.limits.log) };
  run.defer("export", () => run.evidence.append(FILES.buildLog, bench.log.bytes()));
  for (const folder of [bench.venv, join(bench.work, "source")]) mkdirSync(folder, { recursive: true });
  if (source.kind === "git") await repository.writeTree(source.tree, join(bench.work, "source"));

  const workshop = sandboxed ? await confinedWorkshop(run, toolchain, bench) : bareWorkshop(run, toolchain, bench);
  let status = 0;
  for (const args of installation(source, manifest.launch.python.packages, workshop))
    status ||= await workshop.uv(args);
  await workshop.close();
  if (status !== 0)
    throw new Blocked("build-failed", `uv ended with status ${status}: ${lastWords(String(bench.log.bytes()), 6)}`);
  const artifact = await measure(bench.venv, run.signal);
  return [{ source, artifact, builtAt: new Date().toISOString(), python: toolchain.version, sandboxed }, bench.venv];
}

export async function build(run: Run, spec: Buildable): Promise<Artifact> {
  const { cache, sandboxed, manifest } = run.plan;
  const { packages, version, args } = manifest.launch.python;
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
    const known = spec.kind === "release" ? await builds.find(inputsOf(spec.version), run.signal) : undefined;
    if (known) warm();
    if (known) return { source: known.source, found: known };
    if (spec.kind === "git") return { source: await repository.fetch(spec.location, spec.ref) };
    return { source: { kind: "release" as const, ...(await lookUp(run, toolchain, packages[0], spec.version)) } };
  });

  const revision = source.kind === "git" ? source.commit : source.version;
  return run.stage("build", `${found ? "Reusing the build of" : "Building"} ${revision}`, async (warm) => {
    const inputs = inputsOf(source.kind === "git" ? source.tree : source.version);
    let result = found ?? (await builds.find(inputs, run.signal));
    const reused = result !== undefined;
    if (result) warm();
    else {
      const [made, folder] = await make(run, toolchain, source, repository);
      builds.keep(inputs, made, folder);
      result = made;
    }
    const folder = builds.folder(result);
    return {
      candidate: { kind: source.kind, revision, artifact: result.artifact },
      // Another commit with the same tree may have made these files.
      build: { ...result, source },
      argv: [join(sandboxed ? INSIDE.artifact : folder, "bin/python"), ...args],
      mounts: [...pythonMounts(toolchain), { from: folder, to: INSIDE.artifact }],
      warm: reused,
    };
  });
}
