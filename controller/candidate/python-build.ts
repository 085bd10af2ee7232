/** Has uv make a Python environment, and measures it. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Source } from "../../evidence-schema/candidate.ts";
import { lastWords } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { type BuildEnvironment, bareBuildEnvironment, sandboxedBuildEnvironment } from "./build-environment.ts";
import type { NewBuild } from "./builds.ts";
import { newBuildLog, newDraft } from "./draft.ts";
import { measure } from "./measure.ts";
import { hasExactVersion, hasOwnVersion, nameOf } from "./requirements.ts";
import type { Published, Toolchain } from "./uv.ts";

export interface BuildRequest {
  /** Tells a run's builds apart. */
  readonly name: string;
  readonly source: Source;
  readonly packages: readonly [string, ...string[]];
  writeSource?: ((folder: string) => Promise<void>) | undefined;
}

/** Later than any upload. */
const NO_CUT_OFF = "2999-01-01T00:00:00Z";

function releaseArguments(packages: readonly string[], { version, cutOff }: Published): string[] {
  const requirements = packages.map((each) => (hasOwnVersion(each) ? each : `${each}==${version}`));
  // One exact version is the same on any day, so it may be newer than the release.
  const exemptions = packages
    .filter(hasExactVersion)
    .map((each) => `--exclude-newer-package=${nameOf(each)}=${NO_CUT_OFF}`);
  return ["--exclude-newer", cutOff, ...exemptions, ...requirements];
}

/** The arguments of each call of uv that installs packages. */
function installSteps({ source, packages }: BuildRequest, { venv, python }: BuildEnvironment): string[][] {
  const pipInstall = ["pip", "install", "--python", venv];
  if (source.kind === "release") return [[...pipInstall, ...releaseArguments(packages, source)]];
  const members = packages.filter((each) => !hasOwnVersion(each)).flatMap((name) => ["--package", name]);
  const sync = ["sync", "--python", python, "--frozen", "--no-dev", "--no-editable", ...members];
  const fromIndex = packages.filter(hasOwnVersion);
  // The commit's own settings must not override a version that the contract names.
  return fromIndex.length > 0 ? [sync, [...pipInstall, "--no-config", ...fromIndex]] : [sync];
}

/** Gives the status of the first step that fails, or 0. */
async function runSteps(request: BuildRequest, environment: BuildEnvironment): Promise<number> {
  const { venv, python } = environment;
  const create = ["venv", "--no-project", "--relocatable", "--allow-existing", "--python", python, venv];
  const installs = installSteps(request, environment).map((step) => [
    ...step,
    "--compile-bytecode",
    "--link-mode=copy",
  ]);
  for (const step of [create, ...installs]) {
    const status = await environment.uv(step);
    if (status !== 0) return status;
  }
  return 0;
}

export async function buildWithUv(run: Run, toolchain: Toolchain, request: BuildRequest): Promise<NewBuild> {
  const { sandboxed, manifest } = run.plan;
  const draft = newDraft(run, request.name);
  const folders = { venv: join(draft, "venv"), work: join(draft, "work"), log: newBuildLog(run) };
  for (const folder of [folders.venv, join(folders.work, "source")]) mkdirSync(folder, { recursive: true });
  await request.writeSource?.(join(folders.work, "source"));

  const indexedPackage = manifest.launch.python?.packages[0] ?? request.packages[0];
  const environment = sandboxed
    ? await sandboxedBuildEnvironment(run, toolchain, folders, indexedPackage)
    : bareBuildEnvironment(run, toolchain, folders);
  const status = await runSteps(request, environment);
  await environment.close();
  if (status !== 0)
    throw new Blocked(
      "build-failed",
      `The build failed. uv ended with status ${status}: ${lastWords(String(folders.log.bytes()), 6)}`,
    );
  const artifact = await measure(folders.venv, run.signal);
  const builtAt = new Date().toISOString();
  const build = { source: request.source, artifact, builtAt, python: toolchain.version, sandboxed };
  return { build, folder: folders.venv };
}
