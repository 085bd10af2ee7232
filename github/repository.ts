/** The repository on GitHub, as the publisher uses it. */
import * as z from "zod";
import { Blocked } from "../evidence-schema/blocked.ts";
import { GitId } from "../evidence-schema/candidate.ts";
import { type Check, postCheck } from "./check-runs.ts";
import { type GitHub, NotFound } from "./client.ts";

export interface Commits {
  readonly total: number;
  /** Newest first. GitHub may give fewer than `total`. */
  readonly latest: readonly { readonly sha: string; readonly subject: string }[];
}

export interface Repository {
  post(check: Check): Promise<void>;
  head(branch: string): Promise<string>;
  between(base: string, head: string): Promise<Commits>;
  /** The commit of a release's tag, such as v1.2.3 or 1.2.3. */
  taggedCommit(version: string): Promise<string>;
}

const Ref = z.object({ object: z.object({ sha: GitId, type: z.string().optional() }) });
const Comparison = z.object({
  total_commits: z.int(),
  commits: z.array(z.object({ sha: GitId, commit: z.object({ message: z.string() }) })),
});

export function refPath(branch: string): string {
  return `heads/${branch.split("/").map(encodeURIComponent).join("/")}`;
}

export async function headOf(github: GitHub, branch: string): Promise<string> {
  return (await github.request("GET", `git/ref/${refPath(branch)}`, Ref)).object.sha;
}

async function taggedCommit(github: GitHub, version: string): Promise<string> {
  for (const tag of [`v${version}`, version]) {
    try {
      const { object } = await github.request("GET", `git/ref/tags/${encodeURIComponent(tag)}`, Ref);
      // An annotated tag is an object of its own, which points at the commit.
      return object.type === "tag"
        ? (await github.request("GET", `git/tags/${object.sha}`, Ref)).object.sha
        : object.sha;
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
    }
  }
  throw new Blocked("commit-unknown", `The repository has no tag v${version} or ${version} for that release's check.`);
}

async function commitsBetween(github: GitHub, base: string, head: string): Promise<Commits> {
  // When no page is asked for, GitHub's list ends with the latest commit.
  const comparison = await github.request("GET", `compare/${base}...${head}`, Comparison);
  const commits = comparison.commits.map(({ sha, commit }) => ({ sha, subject: commit.message.split("\n")[0] ?? "" }));
  return { total: comparison.total_commits, latest: commits.reverse() };
}

export function repositoryOn(github: GitHub, app: number): Repository {
  return {
    post: (check) => postCheck(github, app, check),
    head: (branch) => headOf(github, branch),
    between: (base, head) => commitsBetween(github, base, head),
    taggedCommit: (version) => taggedCommit(github, version),
  };
}
