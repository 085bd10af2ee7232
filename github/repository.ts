/** What the publisher reads from the repository, and the one thing that it writes there. */
import * as z from "zod";
import { GitId } from "../evidence-schema/candidate.ts";
import { ATTEMPTS, backOff, type GitHub, UnknownOutcome } from "./client.ts";

/** The body of a check run. GitHub lets `neutral` and `skipped` satisfy a required check, so they are not to be had. */
export interface Check {
  readonly name: string;
  readonly head_sha: string;
  /** With the name and the commit, it tells this check from every other. */
  readonly external_id: string;
  /** Absent while it is pending. */
  readonly conclusion?: "success" | "failure" | "action_required" | "cancelled" | undefined;
  readonly details_url?: string | undefined;
  readonly output: { readonly title: string; readonly summary: string };
}

export interface Commits {
  readonly total: number;
  readonly latest: readonly { readonly sha: string; readonly subject: string }[];
}

export interface Repository {
  post(check: Check): Promise<void>;
  head(branch: string): Promise<string>;
  between(base: string, head: string): Promise<Commits>;
}

export const WITHDRAWN = {
  conclusion: "cancelled",
  output: { title: "Withdrawn", summary: "This no longer holds for the pull request as it is now." },
} as const;

const CheckRuns = z.object({
  check_runs: z.array(z.object({ id: z.int(), external_id: z.string().nullable(), conclusion: z.string().nullish() })),
});
const Comparison = z.object({
  total_commits: z.int(),
  commits: z.array(z.object({ sha: GitId, commit: z.object({ message: z.string() }) })),
});

/**
 * GitHub does not keep `external_id` unique, so the check is looked for before each attempt to create it.
 * Nor does it promise that a completed check can be pending again, so that one is withdrawn, and a new one is made.
 */
async function post(github: GitHub, app: number, { head_sha, ...check }: Check): Promise<void> {
  const query = new URLSearchParams({ check_name: check.name, app_id: String(app), filter: "all" });
  const body = { ...check, status: check.conclusion ? "completed" : "queued" };
  for (let attempt = 0; ; attempt += 1) {
    const pages = await github.pages(`commits/${head_sha}/check-runs?${query}&per_page=100`, CheckRuns);
    const own = pages
      .flatMap((page) => page.check_runs)
      .filter((each) => each.external_id === check.external_id && each.conclusion !== WITHDRAWN.conclusion);
    const updated = own.filter((each) => check.conclusion || !each.conclusion);
    for (const each of own) {
      const change = updated.includes(each) ? body : { ...WITHDRAWN, status: "completed" };
      await github.request("PATCH", `check-runs/${each.id}`, z.unknown(), change);
    }
    if (updated.length > 0 || check.conclusion === WITHDRAWN.conclusion) return;
    try {
      await github.request("POST", "check-runs", z.unknown(), { ...body, head_sha });
      return;
    } catch (error) {
      if (!(error instanceof UnknownOutcome) || attempt + 1 === ATTEMPTS) throw error;
      await backOff(attempt + 1);
    }
  }
}

export function refPath(branch: string): string {
  return `heads/${branch.split("/").map(encodeURIComponent).join("/")}`;
}

export async function headOf(github: GitHub, branch: string): Promise<string> {
  const Ref = z.object({ object: z.object({ sha: GitId }) });
  return (await github.request("GET", `git/ref/${refPath(branch)}`, Ref)).object.sha;
}

export function repositoryOn(github: GitHub, app: number): Repository {
  return {
    post: (check) => post(github, app, check),
    head: (branch) => headOf(github, branch),
    async between(base, head) {
      // With no page asked for, the list ends with the latest commit.
      const { total_commits, commits } = await github.request("GET", `compare/${base}...${head}`, Comparison);
      const latest = commits.map(({ sha, commit }) => ({ sha, subject: commit.message.split("\n")[0] ?? "" }));
      return { total: total_commits, latest: latest.reverse() };
    },
  };
}
