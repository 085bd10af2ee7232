/** Packages from npm's registry. With scripts and git off, npm runs none of their code, so it needs no sandbox. */
import * as z from "zod";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { commandOf, type Launch } from "../../evidence-schema/launch.ts";
import { withoutCredentials } from "../../evidence-schema/repository.ts";
import { lastWords } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { Builds, type NewBuild } from "./builds.ts";
import { newDraft } from "./draft.ts";
import { measure } from "./measure.ts";
import { startWithCommand, startWithNode } from "./start.ts";
import { runTool, type Scope } from "./tool.ts";
import { cutOffAfter, NO_UPLOAD_TIMES, type Published, withTodaysDependencies } from "./uv.ts";

const Listing = z.object({
  versions: z.union([z.string(), z.array(z.string())]),
  time: z.record(z.string(), z.string()).default({}),
  "dist-tags.latest": z.string(),
});

async function npm(scope: Scope, ...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await runTool(scope, ["npm", ...args]);
  if (status === 0) return stdout;
  throw new Blocked("fetch-failed", withoutCredentials(`npm cannot ${args[0]} ${args[1]}: ${lastWords(stderr)}`));
}

/** Each release with its cut-off, and the name of the latest. */
export async function npmReleases(scope: Scope, name: string): Promise<[Published[], string]> {
  const listing = Listing.parse(JSON.parse(await npm(scope, "view", name, ...Object.keys(Listing.shape), "--json")));
  const releases = [listing.versions].flat().flatMap((version) => {
    const day = listing.time[version]?.slice(0, 10);
    return day ? [{ version, cutOff: cutOffAfter(day) }] : [];
  });
  if (releases.length === 0) throw new Blocked("fetch-failed", `No release of ${name} has a date. ${NO_UPLOAD_TIMES}`);
  return [releases, listing["dist-tags.latest"]];
}

export async function buildWithNpm(
  run: Run,
  id: string,
  name: string,
  { version, cutOff }: Published,
): Promise<NewBuild> {
  const folder = newDraft(run, id);
  const flags = [
    "--ignore-scripts",
    "--git=false",
    "--no-audit",
    "--no-fund",
    `--before=${cutOff}`,
    `--prefix=${folder}`,
  ];
  await npm(run, "install", `${name}@${version}`, ...flags);
  const made = { artifact: await measure(folder, run.signal), builtAt: new Date().toISOString() };
  return { build: { source: { kind: "release", version, cutOff }, ...made, python: "", sandboxed: true }, folder };
}

export async function npmRelease(
  run: Run,
  recipe: NonNullable<Launch["npm"]>,
  wanted: string,
  today = false,
): Promise<Artifact> {
  const builds = new Builds(run.plan.cache);
  const release = await run.stage("fetch", `Fetching release ${wanted}`, async () => {
    const [releases, latest] = await npmReleases(run, recipe.package);
    const found = releases.find(({ version }) => version === (wanted === "latest" ? latest : wanted));
    if (!found) throw new Blocked("release-unknown", `The registry has no ${recipe.package} ${wanted}.`);
    return today ? withTodaysDependencies(found) : found;
  });
  const inputs = { npm: recipe.package, ...release };
  const known = await builds.find(inputs, run.signal);
  return run.stage("build", `${known ? "Reusing the build of" : "Building"} ${release.version}`, async (warm) => {
    if (known) warm();
    const build =
      known ?? (await builds.keep(inputs, await buildWithNpm(run, "candidate", recipe.package, release), run.signal));
    const folder = builds.folder(build);
    const { sandboxed, manifest } = run.plan;
    const start = recipe.args
      ? startWithNode(recipe.args, folder, sandboxed)
      : startWithCommand(commandOf(manifest.launch), folder, sandboxed);
    return {
      candidate: { kind: "release", revision: release.version, artifact: build.artifact },
      build,
      ...start,
      checkUnchanged: builds.watch(build),
      warm: known !== undefined,
    };
  });
}
