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
import { originsInLock } from "./lock.ts";
import { measure } from "./measure.ts";
import { hasExactVersion, hasOwnVersion, nameOf } from "./requirements.ts";
import { NO_UPLOAD_TIMES, type Published, type Toolchain } from "./uv.ts";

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

const INSTALL_FLAGS = ["--compile-bytecode", "--link-mode=copy"];

/** In the root folder, uv finds this machine's settings and none of the commit's. Those must not override a version. */
function pipInstall({ venv }: BuildEnvironment, args: readonly string[]): string[] {
  return ["pip", "install", "--directory", "/", "--python", venv, ...INSTALL_FLAGS, ...args];
}

/** Chooses the locked packages that the server needs. */
function lockArguments({ packages }: BuildRequest, { python }: BuildEnvironment): string[] {
  const members = packages.filter((each) => !hasOwnVersion(each)).flatMap((name) => ["--package", name]);
  return ["--python", python, "--frozen", "--no-dev", ...members];
}

/** The arguments of each call of uv that installs packages. */
function installSteps(request: BuildRequest, environment: BuildEnvironment): string[][] {
  const { source, packages } = request;
  if (source.kind === "release") return [pipInstall(environment, releaseArguments(packages, source))];
  const sync = ["sync", ...lockArguments(request, environment), "--no-editable", ...INSTALL_FLAGS];
  const fromIndex = packages.filter(hasOwnVersion);
  return fromIndex.length > 0 ? [sync, pipInstall(environment, fromIndex)] : [sync];
}

/**
 * Installs the locked versions from this machine's index, and takes only files whose hashes are in the lock.
 * `uv sync` then finds those packages in place, and fetches none of the lock's URLs.
 */
function mirrorSteps(request: BuildRequest, environment: BuildEnvironment): string[][] {
  const list = join(environment.work, "locked.txt");
  return [
    ["export", "--quiet", ...lockArguments(request, environment), "--no-emit-local", "--output-file", list],
    pipInstall(environment, ["--no-deps", "--require-hashes", "--requirements", list]),
  ];
}

async function locksOtherHosts(source: string, environment: BuildEnvironment): Promise<boolean> {
  const locked = originsInLock(source);
  if (locked.length === 0) return false;
  const ours = (await environment.index()).map(({ origin }) => origin);
  return ours.length > 0 && locked.some((origin) => !ours.includes(origin));
}

/** Gives the status of the first step that fails, or 0. */
async function runSteps(environment: BuildEnvironment, steps: readonly string[][]): Promise<number> {
  for (const step of steps) {
    const status = await environment.uv(step);
    if (status !== 0) return status;
  }
  return 0;
}

/** Gives uv's status. `source` is the source's folder on this machine. */
async function install(
  run: Run,
  request: BuildRequest,
  environment: BuildEnvironment,
  source: string,
): Promise<number> {
  const { venv, python } = environment;
  const needsMirror = await locksOtherHosts(source, environment);
  const create = ["venv", "--no-project", "--relocatable", "--allow-existing", "--python", python, venv];
  const created = await environment.uv(create);
  if (created !== 0) return created;
  if (needsMirror) {
    const mirrored = await runSteps(environment, mirrorSteps(request, environment));
    // Without the sandbox, `uv sync` may still get from the lock's own hosts what the index lacks.
    if (mirrored !== 0 && run.plan.sandboxed) return mirrored;
  }
  return runSteps(environment, installSteps(request, environment));
}

function buildFailure(status: number, log: string): Blocked {
  const failure = `The build failed. uv ended with status ${status}: ${lastWords(log, 6)}`;
  const lacksUploadTimes = /missing an upload date|has no publish time/.test(log);
  return new Blocked("build-failed", lacksUploadTimes ? `${failure} ${NO_UPLOAD_TIMES}` : failure);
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
    : bareBuildEnvironment(run, toolchain, folders, indexedPackage);
  const status = await install(run, request, environment, join(folders.work, "source"));
  await environment.close();
  if (status !== 0) throw buildFailure(status, String(folders.log.bytes()));
  const artifact = await measure(folders.venv, run.signal);
  const builtAt = new Date().toISOString();
  const build = { source: request.source, artifact, builtAt, python: toolchain.version, sandboxed };
  return { build, folder: folders.venv };
}
