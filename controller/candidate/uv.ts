/** What the controller asks of uv. None of it runs a package's code. */
import { Blocked } from "../../evidence-schema/blocked.ts";
import { lastWords } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { tool } from "./tool.ts";

export async function requireUv(run: Run): Promise<void> {
  const { status, stderr } = await tool(run, ["uv", "--version"]);
  if (status !== 0) throw new Blocked("uv-missing", `uv does not run: ${lastWords(stderr, 1)}`);
}

/** The path of an interpreter. uv stumbles over the shims of pyenv, so that is asked directly. */
export async function findPython(run: Run): Promise<string> {
  const { version } = run.plan.manifest.launch.python;
  const pyenv = await tool(run, ["pyenv", "prefix", version]);
  const wanted = process.env.UV_PYTHON || (pyenv.status === 0 ? `${pyenv.stdout.trim()}/bin/python` : version);
  const find = ["uv", "python", "find", "--system", "--no-project", wanted];
  let found = await tool(run, find);
  if (found.status !== 0 && (await tool(run, ["uv", "python", "install", "--no-bin", wanted])).status === 0) {
    found = await tool(run, find);
  }
  if (found.status !== 0) throw new Blocked("python-missing", `No Python ${wanted}: ${lastWords(found.stderr)}`);
  return found.stdout.trim();
}

export interface Published {
  readonly version: string;
  /** Later uploads are no part of the release. */
  readonly cutOff: string;
}

/**
 * Asks the package index for a version, or for "latest". The cut-off is the end of the day after the upload:
 * a release is several packages, whose uploads can fall on both sides of midnight.
 */
export async function lookUp(run: Run, python: string, wanted: string): Promise<Published> {
  const [name] = run.plan.manifest.launch.python.packages;
  const input = wanted === "latest" ? name : `${name}==${wanted}`;
  const flags = ["--quiet", "--python", python, "--no-deps", "--no-build", "--refresh", "--format", "pylock.toml"];
  const { status, stdout, stderr } = await tool(run, ["uv", "pip", "compile", ...flags, "-"], { input });
  if (status !== 0 && /no\s+version\s+of/.test(stderr)) {
    throw new Blocked("release-unknown", `The package index has no ${name} ${wanted}.`);
  }
  const version = /^version = "([\w.!+-]+)"/m.exec(stdout)?.[1];
  const day = /upload-time = (\d{4}-\d\d-\d\d)/.exec(stdout)?.[1];
  if (!version || !day) {
    throw new Blocked(
      "fetch-failed",
      `${input} cannot be looked up: ${lastWords(stderr) || "the index gives no date"}`,
    );
  }
  return { version, cutOff: new Date(Date.parse(day) + 2 * 86_400_000).toISOString() };
}
