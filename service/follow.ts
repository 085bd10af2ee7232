/** Which commit the daily run is of. */
import { listRefs } from "../controller/candidate/git.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import { withoutCredentials } from "../evidence-schema/repository.ts";
import { quickScope } from "../tools/run/preflight.ts";

export const LATEST_RELEASE = "latest-release";

const byNumber = new Intl.Collator("en", { numeric: true }).compare;

/** A release is followed by its tag, and not through the package index, since only a commit can be published. */
export async function resolveFollowed(location: string, follow: string): Promise<{ ref: string; commit: string }> {
  const release = follow === LATEST_RELEASE;
  const refs = await listRefs(quickScope(), location, release ? "refs/tags/*" : `refs/heads/${follow}`);
  const version = (tag: string): string => /^refs\/tags\/v?(\d+\.\d+\.\d+)$/.exec(tag)?.[1] ?? "";
  const tags = [...refs.keys()].filter(version).sort((a, b) => byNumber(version(b), version(a)));
  const ref = release ? (tags[0] ?? "") : `refs/heads/${follow}`;
  const commit = refs.get(ref);
  if (commit) return { ref, commit };
  const what = release ? "tag such as v1.2.3" : `branch ${follow}`;
  throw new Blocked("commit-unknown", `${withoutCredentials(location)} has no ${what}.`);
}
