/** Has uv make a Python environment, and measures it. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Source } from "../../evidence-schema/candidate.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { lastWords, Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { removeTree } from "../state/remove.ts";
import { type BuildEnvironment, bareBuildEnvironment, sandboxedBuildEnvironment } from "./build-environment.ts";
import { draftOf, type NewBuild } from "./builds.ts";
import { measure } from "./measure.ts";
import type { Toolchain } from "./uv.ts";

export interface BuildRequest {
  /** Tells a run's builds apart. */
  readonly name: string;
  readonly source: Source;
  readonly packages: readonly string[];
  writeSource?: ((folder: string) => Promise<void>) | undefined;
}

function installArguments({ source, packages }: BuildRequest, { venv, python }: BuildEnvironment): string[] {
  if (source.kind === "release") {
    const pinned = packages.map((name) => `${name}==${source.version}`);
    return ["pip", "install", "--python", venv, "--exclude-newer", source.cutOff, ...pinned];
  }
  const selected = packages.flatMap((name) => ["--package", name]);
  return ["sync", "--python", python, "--frozen", "--no-dev", "--no-editable", ...selected];
}

/** Gives the status of the first step that fails, or 0. */
async function runSteps(request: BuildRequest, environment: BuildEnvironment): Promise<number> {
  const { venv, python } = environment;
  const status = await environment.uv([
    "venv",
    "--no-project",
    "--relocatable",
    "--allow-existing",
    "--python",
    python,
    venv,
  ]);
  if (status !== 0) return status;
  return environment.uv([...installArguments(request, environment), "--compile-bytecode", "--link-mode=copy"]);
}

/** A new folder for one build. The run's clean-up removes it. */
export function newDraft(run: Run, name: string): string {
  const drafts = draftOf(run.plan.cache, run.id);
  run.defer("clean-up", () => removeTree(drafts));
  mkdirSync(join(drafts, name), { recursive: true });
  return join(drafts, name);
}

export async function buildWithUv(run: Run, toolchain: Toolchain, request: BuildRequest): Promise<NewBuild> {
  const { sandboxed, configuration } = run.plan;
  const draft = newDraft(run, request.name);
  const folders = { venv: join(draft, "venv"), work: join(draft, "work"), log: new Tail(configuration.limits.log) };
  run.defer("export", () => run.evidence.append(FILES.buildLog, folders.log.bytes()));
  for (const folder of [folders.venv, join(folders.work, "source")]) mkdirSync(folder, { recursive: true });
  await request.writeSource?.(join(folders.work, "source"));

  const environment = sandboxed
    ? await sandboxedBuildEnvironment(run, toolchain, folders)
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
