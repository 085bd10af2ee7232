/** Finds the commit that the service follows: the head of a branch, or the latest release's tag. */
import { listRefs } from "../controller/candidate/git.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { withoutCredentials } from "../evidence-schema/repository.ts";
import { quickScope } from "../tools/run/preflight.ts";

export const LATEST_RELEASE = "latest-release";

export interface Followed {
  readonly ref: string;
  readonly commit: string;
}

const compareVersions = new Intl.Collator("en", { numeric: true }).compare;

/** A release is followed by its tag, and not through the package index, since only a commit can be published. */
async function latestRelease(location: string): Promise<Followed> {
  const tags = await listRefs(quickScope(), location, "refs/tags/*");
  const releases = [...tags].flatMap(([ref, commit]) => {
    const version = /^refs\/tags\/v?(\d+\.\d+\.\d+)$/.exec(ref)?.[1];
    return version ? [{ ref, commit, version }] : [];
  });
  const latest = releases.sort((a, b) => compareVersions(b.version, a.version))[0];
  if (!latest) throw new Blocked("commit-unknown", `${withoutCredentials(location)} has no tag such as v1.2.3.`);
  return { ref: latest.ref, commit: latest.commit };
}

async function headOfBranch(location: string, branch: string): Promise<Followed> {
  const ref = `refs/heads/${branch}`;
  const commit = (await listRefs(quickScope(), location, ref)).get(ref);
  if (!commit) throw new Blocked("commit-unknown", `${withoutCredentials(location)} has no branch ${branch}.`);
  return { ref, commit };
}

export function resolveFollowed(location: string, follow: string): Promise<Followed> {
  return follow === LATEST_RELEASE ? latestRelease(location) : headOfBranch(location, follow);
}
