/** Lists the releases or the commits between two ends, oldest first. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Repository } from "../../controller/candidate/git.ts";
import { npmReleases } from "../../controller/candidate/npm.ts";
import { serverPackageOf } from "../../controller/candidate/requirements.ts";
import type { Scope } from "../../controller/candidate/tool.ts";
import { findToolchain, lookUp, releaseBefore, requireUv } from "../../controller/candidate/uv.ts";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { type Launch, pythonOf } from "../../evidence-schema/launch.ts";

const byNumber = new Intl.Collator("en", { numeric: true }).compare;

async function pythonReleases(scope: Scope, launch: Launch, from: string, to: string): Promise<string[]> {
  const name = serverPackageOf(launch);
  const { version } = pythonOf(launch);
  await requireUv(scope);
  const toolchain = await findToolchain(scope, version, true);
  const oldest = (await lookUp(scope, toolchain, name, from)).version;
  let release = (await lookUp(scope, toolchain, name, to)).version;
  const releases = [release];
  while (byNumber(release, oldest) > 0) {
    release = (await releaseBefore(scope, toolchain, name, release, oldest)) ?? oldest;
    releases.unshift(release);
  }
  return releases;
}

async function nodeReleases(scope: Scope, name: string, from: string, to: string): Promise<string[]> {
  const [releases, latest] = await npmReleases(scope, name);
  const versions = releases.map(({ version }) => version);
  const stable = versions.filter((version) => !version.includes("-")).sort(byNumber);
  const indexOf = (end: string): number => {
    const index = stable.indexOf(end === "latest" ? latest : end);
    if (index < 0) throw new Blocked("release-unknown", `The registry has no ${name} ${end}.`);
    return index;
  };
  return stable.slice(indexOf(from), indexOf(to) + 1);
}

async function commits(scope: Scope, location: string, from: string, to: string): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), "assay-bisect-"));
  return new Repository(scope, folder).commitsBetween(location, from, to).finally(() => removeTree(folder));
}

/** Both ends are included. With `git` they are commits of that repository, and otherwise releases. */
export async function revisionsBetween(
  scope: Scope,
  launch: Launch,
  git: string | undefined,
  from: string,
  to: string,
): Promise<string[]> {
  let revisions: string[];
  if (git) revisions = await commits(scope, git, from, to);
  else if (launch.npm) revisions = await nodeReleases(scope, launch.npm.package, from, to);
  else revisions = await pythonReleases(scope, launch, from, to);
  if (revisions.length < 2) throw new UsageError(`--from ${from} must come before --to ${to}.`);
  return revisions;
}
