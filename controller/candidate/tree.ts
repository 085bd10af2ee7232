/**
 * A working tree, with its uncommitted changes. It is installed once for each lock file. After that, a copy of its
 * source is put before the installed packages on Python's path, so an edit needs no build.
 */
import {
  copyFileSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  statSync,
  utimesSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { pythonOf } from "../../evidence-schema/launch.ts";
import type { Run } from "../run.ts";
import { INSIDE, isWithin } from "../sandbox/policy.ts";
import type { Artifact } from "./artifact.ts";
import { cacheKey } from "./build.ts";
import { pythonMounts } from "./build-environment.ts";
import { type Build, Builds } from "./builds.ts";
import { newDraft } from "./draft.ts";
import { measure } from "./measure.ts";
import { pythonPackagesIn } from "./packages.ts";
import { buildWithUv } from "./python-build.ts";
import { treeFiles } from "./tree-files.ts";
import { findToolchain, type Toolchain } from "./uv.ts";

/** What is installed depends on these files alone. */
const INSTALL_FILES = ["uv.lock", "uv.toml", "pyproject.toml"];

function isPlainFile(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
}

/** The run gets a copy, so that a save during the run changes nothing. No link is followed. */
function copyFiles(from: string, files: readonly string[], to: string): void {
  for (const file of files) cpSync(join(from, file), join(to, file), { verbatimSymlinks: true });
}

function digestOfInstallFiles(copy: string, files: readonly string[]): string {
  const deciding = files.filter((file) => INSTALL_FILES.includes(basename(file)) && isPlainFile(join(copy, file)));
  return sha256(JSON.stringify(deciding.map((file) => [file, sha256(readFileSync(join(copy, file)))])));
}

/** `digest` is that of the files on which the install depends. */
async function install(
  run: Run,
  toolchain: Toolchain,
  builds: Builds,
  digest: string,
  writeSource: (to: string) => Promise<void>,
): Promise<Build> {
  const key = cacheKey(run, toolchain, `tree ${digest}`);
  const cached = await builds.find(key, run.signal);
  return run.stage(
    "build",
    cached ? "Reusing the installed dependencies" : "Installing the dependencies",
    async (warm) => {
      if (cached) warm();
      // The cache notes a source for each build. No provenance is signed of this one.
      const source = { kind: "git", location: "a working tree", ref: digest, commit: digest, tree: digest } as const;
      const { packages } = pythonOf(run.plan.manifest.launch);
      return (
        cached ??
        builds.keep(key, await buildWithUv(run, toolchain, { name: digest, source, packages, writeSource }), run.signal)
      );
    },
  );
}

/** One of the tree's own packages: where it is installed, and its modules by their paths in that place. */
interface Installed {
  readonly name: string;
  readonly sitePackages: string;
  readonly modules: readonly string[];
}

/** uv notes the folder from which it installed a package. A package from the index has no such note. */
function installedFromTree(venv: string): Installed[] {
  const textOf = (path: string): string => (isPlainFile(path) ? readFileSync(path, "utf8") : "");
  return pythonPackagesIn(venv)
    .filter(({ distInfo }) => textOf(join(distInfo, "direct_url.json")).includes('"dir_info"'))
    .map(({ name, distInfo }) => {
      const modules = textOf(join(distInfo, "RECORD")).match(/^[\w/-]+\.py(?=,)/gm) ?? [];
      return { name, sitePackages: dirname(distInfo), modules };
    });
}

/** The folder of the copy in which Python would find this package's modules. Undefined if its build makes or moves them. */
function rootOf({ modules }: Installed, copy: string, files: readonly string[]): string | undefined {
  const projects = files.filter((file) => basename(file) === "pyproject.toml").map((file) => join(copy, dirname(file)));
  const hasMostModules = (root: string): boolean =>
    modules.filter((module) => isPlainFile(join(root, module))).length > modules.length / 2;
  return projects.flatMap((project) => [project, join(project, "src")]).find(hasMostModules);
}

/** Python takes bytecode for a module that has the same size and time, so only the edited modules are compiled. */
function reuseBytecode({ sitePackages, modules }: Installed, root: string, toolchain: Toolchain): void {
  const tag = `cpython-${toolchain.version.split(".").slice(0, 2).join("")}`;
  for (const module of modules) {
    const bytecode = join(dirname(module), "__pycache__", `${basename(module, ".py")}.${tag}.pyc`);
    const own = join(root, module);
    const installed = join(sitePackages, module);
    const areFiles = [own, installed, join(sitePackages, bytecode)].every(isPlainFile);
    const isBehindLink = areFiles && !isWithin(realpathSync(root), realpathSync(own));
    if (!areFiles || isBehindLink || !readFileSync(own).equals(readFileSync(installed))) continue;
    mkdirSync(dirname(join(root, bytecode)), { recursive: true });
    copyFileSync(join(sitePackages, bytecode), join(root, bytecode));
    const seconds = Math.floor(statSync(installed).mtimeMs / 1000);
    utimesSync(own, seconds, seconds);
  }
}

export async function tree(run: Run, { folder }: Extract<CandidateSpec, { kind: "tree" }>): Promise<Artifact> {
  const { cache, sandboxed, manifest, secret } = run.plan;
  const { version, args } = pythonOf(manifest.launch);
  if (!existsSync(join(folder, "uv.lock"))) {
    throw new Blocked(
      "candidate-absent",
      `${folder} has no uv.lock. --tree takes the top folder of the server's source.`,
    );
  }
  const copy = newDraft(run, "tree");
  const [toolchain, files] = await run.stage("fetch", `Copying ${folder}`, async () => {
    const found = await Promise.all([findToolchain(run, version, true), treeFiles(run, folder, secret)]);
    copyFiles(folder, found[1], copy);
    return found;
  });
  const sourceDigest = await measure(copy, run.signal);
  const builds = new Builds(cache);
  const writeSource = async (to: string): Promise<void> => copyFiles(copy, files, to);
  const reusable = await install(run, toolchain, builds, digestOfInstallFiles(copy, files), writeSource);
  const ownPackages = installedFromTree(builds.folder(reusable)).filter(({ modules }) => modules.length > 0);
  const roots = ownPackages.flatMap((installed) => {
    const root = rootOf(installed, copy, files);
    if (root) reuseBytecode(installed, root, toolchain);
    return root ?? [];
  });
  // If Python would not find a package in the copy, the old install of it would be tested. So all is installed anew.
  const runsFromCopy = roots.length > 0 && roots.length === ownPackages.length;
  const build = runsFromCopy ? reusable : await install(run, toolchain, builds, sourceDigest, writeSource);
  const venv = builds.folder(build);
  const searchPath = new Set(roots.map((root) => (sandboxed ? join(INSIDE.tree, relative(copy, root)) : root)));
  return {
    candidate: { kind: "tree", revision: folder, artifact: sha256(`${build.artifact} ${sourceDigest}`) },
    argv: [join(sandboxed ? INSIDE.artifact : venv, "bin/python"), ...args],
    env: runsFromCopy ? { PYTHONPATH: [...searchPath].join(":") } : {},
    mounts: [...pythonMounts(toolchain), { from: venv, to: INSIDE.artifact }, { from: copy, to: INSIDE.tree }],
    checkUnchanged: builds.watch(build),
  };
}
