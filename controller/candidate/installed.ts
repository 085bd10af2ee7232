/** Candidates that are on this machine already. */

import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { pythonOf } from "../../evidence-schema/launch.ts";
import type { Run } from "../run.ts";
import { INSIDE, isSystem, isWithin, type Mount, systemMounts } from "../sandbox/policy.ts";
import type { Artifact } from "./artifact.ts";
import { editablePackages } from "./editable.ts";
import { measure } from "./measure.ts";
import { normalName } from "./packages.ts";
import { nameOf } from "./requirements.ts";
import { checkUnchanged, takeSnapshots } from "./snapshot.ts";
import { withExec } from "./with-exec.ts";

type Spec<Kind> = Extract<CandidateSpec, { kind: Kind }>;

/** A folder that holds all of the user's files is shown in the sandbox only if the user asks for that. */
function isTooWide(path: string): boolean {
  return isWithin(path, homedir()) || isWithin(path, tmpdir());
}

/** A file needs its folder, and a program in `bin` needs the folder above. A link also needs what its target needs. */
function foldersNeededBy(file: string): string[] {
  const folder = basename(dirname(file)) === "bin" ? dirname(dirname(file)) : dirname(file);
  const needed = isTooWide(folder) ? file : folder;
  if (!lstatSync(file).isSymbolicLink()) return [needed];
  return [needed, ...foldersNeededBy(resolve(dirname(file), readlinkSync(file)))];
}

/** Mounts the outermost of these paths. The system's own folders are in every sandbox already. */
function mountsOf(paths: readonly string[]): Mount[] {
  const wanted = [...new Set(paths)].filter((path) => !isSystem(path));
  return wanted
    .filter((path) => !wanted.some((other) => other !== path && isWithin(other, path)))
    .map((from) => ({ from }));
}

export async function reference(run: Run, { folder, faults }: Spec<"reference">): Promise<Artifact> {
  const main = join(folder, "main.mjs");
  const revision = faults.length > 0 ? `with ${faults.join(", ")}` : "server";
  const artifact = sha256([await measure(folder, run.signal), ...faults].join());
  return {
    candidate: { kind: "reference", revision, artifact, faults: faults.length > 0 ? [...faults] : undefined },
    argv: [process.execPath, main, ...faults],
    mounts: mountsOf([process.execPath, folder]),
  };
}

/**
 * A server whose own package is hidden cannot start, so that blocks the run. Any other editable package may be a
 * tool that the server never imports, so the user is only told.
 */
function checkEditablePackages(run: Run, venv: string, mounts: readonly Mount[]): void {
  const { sandboxed, manifest } = run.plan;
  const serverPackages = pythonOf(manifest.launch).packages.map(nameOf).map(normalName);
  const shownFolders = [...systemMounts(), ...mounts].map(({ from }) => from);
  for (const { name, source } of editablePackages(venv)) {
    const fact = `The package ${name} is an editable install, with its source in ${source}.`;
    const isHidden = sandboxed && !shownFolders.some((folder) => isWithin(folder, source));
    if (!isHidden) {
      run.say(`${fact} The candidate's digest does not cover that source.`);
    } else if (serverPackages.includes(name)) {
      const advice =
        "Install the package as a copy (`uv sync --no-editable`, or `pip install` without -e), or use --git or --no-sandbox.";
      throw new Blocked("candidate-absent", `${fact} The sandbox shows only the environment ${venv}. ${advice}`);
    } else {
      run.say(`${fact} The sandbox does not show that source, so the server cannot import the package.`);
    }
  }
}

/** An environment borrows its interpreter from elsewhere, and names that place as its home. */
function interpreterMounts(venv: string): Mount[] {
  const python = join(venv, "bin/python");
  const home = /^home *= *(.+)$/m.exec(readFileSync(join(venv, "pyvenv.cfg"), "utf8"))?.[1]?.trim() ?? "/";
  const places = [dirname(home), ...foldersNeededBy(python), ...foldersNeededBy(realpathSync(python))];
  return mountsOf(places.filter((path) => path !== venv && existsSync(join(path, "lib")) && !isTooWide(path)));
}

export async function venv(run: Run, { folder }: Spec<"venv">): Promise<Artifact> {
  const python = join(folder, "bin/python");
  if (!existsSync(python) || !existsSync(join(folder, "pyvenv.cfg"))) {
    throw new Blocked("candidate-absent", `${folder} is no Python environment: it needs bin/python and pyvenv.cfg.`);
  }
  const interpreter = interpreterMounts(folder);
  checkEditablePackages(run, folder, interpreter);
  const snapshots = takeSnapshots([folder]);
  const artifact = await run.stage("fetch", `Measuring ${folder}`, (warm) => {
    warm();
    return measure(realpathSync(folder), run.signal);
  });
  const hasSameContent = async (): Promise<boolean> => (await measure(realpathSync(folder))) === artifact;
  return {
    candidate: { kind: "venv", revision: folder, artifact },
    argv: [
      join(run.plan.sandboxed ? INSIDE.artifact : folder, "bin/python"),
      ...pythonOf(run.plan.manifest.launch).args,
    ],
    mounts: [...interpreter, { from: folder, to: INSIDE.artifact }],
    checkUnchanged: () => checkUnchanged(snapshots, hasSameContent),
    warm: true,
  };
}

/** The words of a shell command, quoted or not. The files to which it redirects its output are left out. */
function wordsOf(command: string): string[] {
  const withoutOutputs = command.replace(/>+\s*\S+/g, "");
  const matches = withoutOutputs.matchAll(/"([^"]+)"|'([^']+)'|[^\s"'=;&|<>()]+/g);
  return [...matches].map(([bare, inDoubleQuotes, inSingleQuotes]) => inDoubleQuotes ?? inSingleQuotes ?? bare);
}

/** Nobody can say all that a command will load. Its digest covers only its text and the files that the text names. */
export function command(run: Run, { command: text, cwd, mounts }: Spec<"command">): Artifact {
  const words = wordsOf(text);
  const named = words.map((word) => resolve(cwd, word)).filter((path) => existsSync(path) && !isSystem(path));
  const files = named.filter((path) => statSync(path).isFile());
  const snapshots = takeSnapshots(files);
  const digest = (): string => sha256(JSON.stringify([text, ...files.map((path) => sha256(readFileSync(path)))]));
  const artifact = digest();
  const folders = [cwd, ...named].filter((path) => statSync(path).isDirectory() && !isTooWide(path));
  const shown = mountsOf([process.execPath, ...folders, ...files.flatMap(foldersNeededBy), ...mounts]);
  const isCwdShown = !run.plan.sandboxed || shown.some(({ from }) => isWithin(cwd, from) || isWithin(from, cwd));
  return {
    candidate: { kind: "command", revision: text, artifact },
    argv: ["/bin/sh", "-c", withExec(text).replace(/\{\{port\}\}|\{port\}/g, "{{port}}")],
    cwd: isCwdShown ? cwd : undefined,
    mounts: shown,
    checkUnchanged: () => checkUnchanged(snapshots, async () => digest() === artifact),
  };
}
