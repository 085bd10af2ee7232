/** What the controller asks of uv outside the sandbox. None of it runs a package's code. */
import * as z from "zod";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Launch } from "../../evidence-schema/launch.ts";
import { withoutCredentials } from "../../evidence-schema/repository.ts";
import { lastWords } from "../hosting/tail.ts";
import { type Finished, runTool, type Scope } from "./tool.ts";

export async function requireUv(scope: Scope): Promise<string> {
  const { status, stdout, stderr } = await runTool(scope, ["uv", "--version"]);
  if (status !== 0) throw new Blocked("uv-missing", `uv does not run: ${lastWords(stderr, 1)}`);
  return stdout;
}

/** A contract for a server in another language can still have Python clients. They run on Python 3.12. */
export function pythonVersionOf({ python }: Launch): string {
  return python?.version ?? "3.12";
}

/** Real files, not the shims on PATH, so that they can be mounted. */
const Toolchain = z.object({ uv: z.string(), python: z.string(), prefix: z.string(), version: z.string() });
export type Toolchain = z.infer<typeof Toolchain>;

const DESCRIBE = `import json, os, platform, sys
paths = dict(uv=os.environ["UV"], python=sys.executable, prefix=sys.base_prefix)
print(json.dumps(dict({k: os.path.realpath(v) for k, v in paths.items()}, version=platform.python_version())))`;

/** With `mayFetch`, uv downloads an interpreter if there is none. uv cannot use the shims of pyenv, so pyenv is asked first. */
export async function findToolchain(scope: Scope, version: string, mayFetch: boolean): Promise<Toolchain> {
  const pyenv = await runTool(scope, ["pyenv", "prefix", version]);
  const wanted = process.env.UV_PYTHON || (pyenv.status === 0 ? `${pyenv.stdout}/bin/python` : version);
  const flags = ["--no-project", "--python", wanted, ...(mayFetch ? [] : ["--no-python-downloads"])];
  const { status, stdout, stderr } = await runTool(scope, ["uv", "run", ...flags, "python", "-I", "-c", DESCRIBE]);
  if (status !== 0) throw new Blocked("python-missing", `There is no Python ${wanted}: ${lastWords(stderr)}`);
  return Toolchain.parse(JSON.parse(stdout));
}

/** Has uv resolve one requirement, with no dependencies and no build. */
async function resolve(scope: Scope, { python }: Toolchain, input: string, flags: string[]): Promise<Finished> {
  const argv = ["uv", "pip", "compile", "--quiet", "--python", python, "--no-deps", "--no-build", "--no-header"];
  return runTool(scope, [...argv, "--refresh", ...flags, "-"], { input });
}

function unreachable(what: string, { stderr }: Finished): Blocked {
  return new Blocked(
    "fetch-failed",
    `The package index does not give ${what}. ${withoutCredentials(lastWords(stderr))}`.trim(),
  );
}

/** To install without the dates would give today's dependencies under the name of an old release. */
export const NO_UPLOAD_TIMES =
  "The package index gives no upload times, and assay needs them to install the dependencies of a given day. " +
  "Use an index or a mirror that passes them on.";

export interface Published {
  readonly version: string;
  readonly cutOff: string;
}

/** The end of the day after the upload: a release is several packages, whose uploads can fall on both sides of midnight. */
export function cutOffAfter(day: string): string {
  return new Date(Date.parse(day) + 2 * 86_400_000).toISOString();
}

export function withTodaysDependencies({ version, cutOff }: Published): Published {
  const today = `${new Date().toISOString().slice(0, 10)}T00:00:00.000Z`;
  return { version, cutOff: today > cutOff ? today : cutOff };
}

/** The latest release that is before `later` and not before `earlier`, if there is such a release. */
export async function releaseBefore(
  scope: Scope,
  toolchain: Toolchain,
  name: string,
  later: string,
  earlier: string,
): Promise<string | undefined> {
  const list = await resolve(scope, toolchain, `${name}>=${earlier},<${later}`, []);
  if (list.status !== 0 && !/No solution found/.test(list.stderr)) throw unreachable(name, list);
  return /^\S+==([\w.!+-]+)/m.exec(list.stdout)?.[1];
}

/** Asks the package index for a version, or for "latest". */
export async function lookUp(scope: Scope, toolchain: Toolchain, name: string, wanted: string): Promise<Published> {
  const lock = await resolve(scope, toolchain, wanted === "latest" ? name : `${name}==${wanted}`, [
    "--format",
    "pylock.toml",
  ]);
  if (/no\s+version\s+of/.test(lock.stderr))
    throw new Blocked("release-unknown", `The package index has no ${name} ${wanted}.`);
  const version = /^version = "([\w.!+-]+)"/m.exec(lock.stdout)?.[1];
  const day = /upload-time = (\d{4}-\d\d-\d\d)/.exec(lock.stdout)?.[1];
  if (!version) throw unreachable(`${name} ${wanted} and its date`, lock);
  if (!day) {
    const wayOn = `Or run \`assay build --release ${version}\` on a machine that has one, and copy its $ASSAY_CACHE.`;
    throw new Blocked("fetch-failed", `${name} ${version} has no date. ${NO_UPLOAD_TIMES} ${wayOn}`);
  }
  return { version, cutOff: cutOffAfter(day) };
}

/** The index that uv is set to use on this machine, then the URL of one of its files. A build gets no credentials for either. */
export async function findIndex(scope: Scope, toolchain: Toolchain, name: string): Promise<[URL, URL]> {
  const [list, lock] = await Promise.all([
    resolve(scope, toolchain, name, ["--emit-index-url"]),
    resolve(scope, toolchain, name, ["--format", "pylock.toml"]),
  ]);
  const index = /^--index-url (\S+)/m.exec(list.stdout)?.[1];
  const file = /url = "([^"]+)"/.exec(lock.stdout)?.[1];
  if (!index || !file) throw unreachable(name, lock);
  return [new URL(withoutCredentials(index)), new URL(withoutCredentials(file))];
}
