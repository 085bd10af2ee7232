/** Candidates that are on this machine already. */

import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { pythonOf } from "../../evidence-schema/manifest.ts";
import type { Run } from "../run.ts";
import { INSIDE, isSystem, isWithin, type Mount } from "../sandbox/policy.ts";
import type { Artifact } from "./artifact.ts";
import { measure, watch } from "./measure.ts";
import { withExec } from "./with-exec.ts";

type Spec<Kind> = Extract<CandidateSpec, { kind: Kind }>;

/** A folder that holds all of the user's files is never shown unasked. */
function isTooWide(path: string): boolean {
  return isWithin(path, homedir()) || isWithin(path, tmpdir());
}

/** What a file needs around it: its folder, or for a program in `bin` its installation. Likewise where it links to. */
function foldersNeededBy(file: string): string[] {
  const folder = basename(dirname(file)) === "bin" ? dirname(dirname(file)) : dirname(file);
  const target = lstatSync(file).isSymbolicLink() ? resolve(dirname(file), readlinkSync(file)) : file;
  return [isTooWide(folder) ? file : folder, ...(target === file ? [] : foldersNeededBy(target))];
}

/** The outermost of these paths. The system's own are there already. */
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

export async function venv(run: Run, { folder }: Spec<"venv">): Promise<Artifact> {
  const python = join(folder, "bin/python");
  if (!existsSync(python) || !existsSync(join(folder, "pyvenv.cfg"))) {
    throw new Blocked("candidate-absent", `${folder} is no Python environment: it needs bin/python and pyvenv.cfg.`);
  }
  const checkUnchanged = watch([folder]);
  const artifact = await run.stage("fetch", `Measuring ${folder}`, (warm) => {
    warm();
    return measure(realpathSync(folder), run.signal);
  });
  // An environment borrows its interpreter from elsewhere, and names that as its home.
  const home = /^home *= *(.+)$/m.exec(readFileSync(join(folder, "pyvenv.cfg"), "utf8"))?.[1]?.trim() ?? "/";
  const interpreter = [dirname(home), ...foldersNeededBy(python), ...foldersNeededBy(realpathSync(python))];
  const outside = interpreter.filter((path) => path !== folder && existsSync(join(path, "lib")) && !isTooWide(path));
  return {
    candidate: { kind: "venv", revision: folder, artifact },
    argv: [
      join(run.plan.sandboxed ? INSIDE.artifact : folder, "bin/python"),
      ...pythonOf(run.plan.manifest.launch).args,
    ],
    mounts: [...mountsOf(outside), { from: folder, to: INSIDE.artifact }],
    checkUnchanged,
    warm: true,
  };
}

/** Nobody can say all that a command will load. Its digest covers its text and the files that it names, but for its output. */
export function command(run: Run, { command: text, cwd, mounts }: Spec<"command">): Artifact {
  const words = [...text.replace(/>+\s*\S+/g, "").matchAll(/"([^"]+)"|'([^']+)'|[^\s"'=;&|<>()]+/g)].map(
    (word) => word[1] ?? word[2] ?? word[0],
  );
  const named = words.map((word) => resolve(cwd, word)).filter((path) => existsSync(path) && !isSystem(path));
  const files = named.filter((path) => statSync(path).isFile());
  const checkUnchanged = watch(files);
  const artifact = sha256(JSON.stringify([text, ...files.map((path) => sha256(readFileSync(path)))]));
  const folders = [cwd, ...named].filter((path) => statSync(path).isDirectory() && !isTooWide(path));
  const shown = mountsOf([process.execPath, ...folders, ...files.flatMap(foldersNeededBy), ...mounts]);
  const visible = !run.plan.sandboxed || shown.some(({ from }) => isWithin(cwd, from) || isWithin(from, cwd));
  return {
    candidate: { kind: "command", revision: text, artifact },
    argv: ["/bin/sh", "-c", withExec(text).replace(/\{\{port\}\}|\{port\}/g, "{{port}}")],
    cwd: visible ? cwd : undefined,
    mounts: shown,
    checkUnchanged,
  };
}
