/** Runs the commands of `launch.build` in a commit's files, and measures the folder. */
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Source } from "../../evidence-schema/candidate.ts";
import { SYSTEM_PATH } from "../hosting/launcher.ts";
import { lastWords, type Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { type BuildRunner, bareBuildRunner, openBuildSandbox } from "./build-runner.ts";
import type { NewBuild } from "./builds.ts";
import { newBuildLog, newDraft } from "./draft.ts";
import { measure } from "./measure.ts";
import type { BuildToolchain, Registry } from "./toolchains/toolchain.ts";

export interface CommandBuild {
  readonly source: Source;
  writeSource(folder: string): Promise<void>;
  readonly toolchains: readonly BuildToolchain[];
  readonly commands: readonly (readonly string[])[];
}

const PROGRAMS_INSIDE = "/opt/bin";
const NO_SUCH_PROGRAM = 127;
const EXCERPT_LINES = 6;

/** One folder of links leads to the toolchains' programs, and to no other program that lies beside them. */
function linkPrograms(folder: string, toolchains: readonly BuildToolchain[]): void {
  mkdirSync(folder);
  for (const [name, path] of toolchains.flatMap(({ programs }) => Object.entries(programs))) {
    symlinkSync(path, join(folder, name));
  }
}

function writeHomeFiles(home: string, registries: readonly Registry[]): void {
  for (const [path, text] of registries.flatMap(({ homeFiles = {} }) => Object.entries(homeFiles))) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
}

/** npm and Cargo give the cause at their first error, and then much else. Other programs give it last. */
function excerptOf(log: string): string {
  const firstError = log.search(/^(npm )?error\b/m);
  if (firstError < 0) return lastWords(log, EXCERPT_LINES);
  const lines = log.slice(firstError).split("\n", EXCERPT_LINES);
  return lines.join(" ").replace(/\s+/g, " ").trim().slice(0, 500);
}

function failure(argv: readonly string[], status: number, log: Tail, { refused }: BuildRunner): Blocked {
  const sentences = [`The build failed. \`${argv.join(" ").slice(0, 200)}\` ended with status ${status}.`];
  if (status === NO_SUCH_PROGRAM) {
    sentences.push("A program was not found. A build has the system's programs, and those of launch.build.toolchains.");
  }
  if (refused.size > 0) {
    const addresses = [...refused].join(", ").slice(0, 300);
    sentences.push(
      `The build was refused ${addresses}, since it reaches only the registries of launch.build.toolchains.`,
    );
  }
  sentences.push(`From the log: ${excerptOf(String(log.bytes()))}`);
  return new Blocked("build-failed", sentences.join(" "));
}

/** The toolchains' caches are in the build's own home folder. So no build can alter what another build will use. */
export async function buildWithCommands(run: Run, request: CommandBuild): Promise<NewBuild> {
  const { source, toolchains, commands } = request;
  const { sandboxed } = run.plan;
  const draft = newDraft(run, "candidate");
  const artifact = join(draft, "checkout");
  const work = join(draft, "work");
  const programs = join(draft, "bin");
  const log = newBuildLog(run);
  for (const { version } of toolchains) log.add(Buffer.from(`assay: building with ${version}\n`));

  await request.writeSource(artifact);
  linkPrograms(programs, toolchains);
  const registries = await Promise.all(toolchains.map((toolchain) => toolchain.findRegistry(run)));
  writeHomeFiles(join(work, "home"), registries);

  const toolchainMounts = toolchains.flatMap(({ paths }) => paths).map((from) => ({ from }));
  const mounts = [...toolchainMounts, { from: programs, to: PROGRAMS_INSIDE }];
  const setUp = { artifact, work, log, mounts, registries: registries.flatMap(({ urls }) => urls) };
  const runner = sandboxed ? await openBuildSandbox(run, setUp) : bareBuildRunner(run, setUp);
  const variables = [...toolchains, ...registries].flatMap(({ env }) => Object.entries(env));
  const env = { ...Object.fromEntries(variables), PATH: `${sandboxed ? PROGRAMS_INSIDE : programs}:${SYSTEM_PATH}` };

  try {
    for (const argv of commands) {
      log.add(Buffer.from(`assay: running ${argv.join(" ")}\n`));
      const status = await runner.run({ argv, env });
      if (status !== 0) throw failure(argv, status, log, runner);
    }
  } finally {
    // Nothing of the build may still write while the folder is measured. A kill for want of memory is reported here.
    await runner.close();
  }
  const digest = await measure(artifact, run.signal);
  const build = { source, artifact: digest, builtAt: new Date().toISOString(), python: "", sandboxed };
  return { build, folder: artifact };
}
