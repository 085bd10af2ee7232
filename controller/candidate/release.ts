/** Installs a published release with the dependencies of its day, and keeps it for later runs. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { lastWords } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { measure } from "./measure.ts";
import { tool } from "./tool.ts";
import { findPython, lookUp, type Published, requireUv } from "./uv.ts";

async function install(run: Run, python: string, { version, cutOff }: Published, place: string): Promise<string> {
  const draft = `${place}.${run.plan.id}`;
  run.defer("clean-up", () => rmSync(draft, { recursive: true, force: true }));
  mkdirSync(dirname(draft), { recursive: true });
  const venv = join(draft, "venv");
  const pins = run.plan.manifest.launch.python.packages.map((name) => `${name}==${version}`);
  for (const step of [
    ["venv", "--relocatable", "--python", python, venv],
    ["pip", "install", "--python", venv, "--compile-bytecode", "--link-mode=copy", "--exclude-newer", cutOff, ...pins],
  ]) {
    const { status, stderr } = await tool(run, ["uv", "--quiet", ...step]);
    if (status !== 0) throw new Blocked("build-failed", `uv could not install ${version}: ${lastWords(stderr)}`);
  }
  const digest = await measure(venv, run.signal);
  writeFileSync(join(draft, "digest"), digest);
  rmSync(place, { recursive: true, force: true });
  renameSync(draft, place);
  return digest;
}

export async function release(run: Run, wanted: string): Promise<Artifact> {
  const { packages, args } = run.plan.manifest.launch.python;
  const placeOf = (version: string): string => join(run.plan.cache, "releases", `${packages[0]}-${version}`);
  const { python, published } = await run.stage("fetch", `Looking up release ${wanted}`, async () => {
    await requireUv(run);
    const python = await findPython(run);
    return { python, published: await lookUp(run, python, wanted) };
  });
  const place = placeOf(published.version);
  const warm = existsSync(place);
  const artifact = await run.stage(
    "build",
    `Installing ${published.version}`,
    async () => {
      const digest = warm && (await measure(join(place, "venv"), run.signal));
      return digest && digest === readFileSync(join(place, "digest"), "utf8")
        ? digest
        : install(run, python, published, place);
    },
    warm,
  );
  const argv = [join(place, "venv/bin/python"), ...args];
  return { candidate: { kind: "release", revision: published.version, artifact }, argv, warm };
}
