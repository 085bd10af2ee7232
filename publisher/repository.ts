/** What the publisher reads from the repository, and the one thing that it writes there. */
import { z } from "zod";
import { ATTEMPTS, backOff, type GitHub, UnknownOutcome } from "./github.ts";

/** The body of a check run. GitHub lets `neutral` and `skipped` satisfy a required check, so they are not to be had. */
export interface Check {
  readonly name: string;
  readonly head_sha: string;
  /** With the name and the commit, it tells this check from every other. */
  readonly external_id: string;
  readonly conclusion: "success" | "failure" | "action_required";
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

const Sha = z.string().regex(/^[0-9a-f]{40,64}$/);
const CheckRuns = z.object({ check_runs: z.array(z.object({ id: z.int(), external_id: z.string().nullable() })) });
const Comparison = z.object({
  total_commits: z.int(),
  commits: z.array(z.object({ sha: Sha, commit: z.object({ message: z.string() }) })),
});

/** GitHub does not keep `external_id` unique, so the check is looked for before each attempt to create it. */
async function post(github: GitHub, { head_sha, ...check }: Check): Promise<void> {
  const query = new URLSearchParams({ check_name: check.name, app_id: String(github.app.id), filter: "all" });
  const body = { ...check, status: "completed" };
  for (let attempt = 0; ; attempt += 1) {
    const pages = await github.pages(`commits/${head_sha}/check-runs?${query}&per_page=100`, CheckRuns);
    const own = pages.flatMap((page) => page.check_runs).filter((each) => each.external_id === check.external_id);
    for (const { id } of own) await github.request("PATCH", `check-runs/${id}`, z.unknown(), body);
    try {
      if (own.length === 0) await github.request("POST", "check-runs", z.unknown(), { ...body, head_sha });
      return;
    } catch (error) {
      if (!(error instanceof UnknownOutcome) || attempt + 1 === ATTEMPTS) throw error;
      await backOff(attempt + 1);
    }
  }
}

export function repositoryOn(github: GitHub): Repository {
  return {
    post: (check) => post(github, check),
    async head(branch) {
      const path = `git/ref/heads/${branch.split("/").map(encodeURIComponent).join("/")}`;
      return (await github.request("GET", path, z.object({ object: z.object({ sha: Sha }) }))).object.sha;
    },
    async between(base, head) {
      // With no page asked for, the list ends with the latest commit.
      const { total_commits, commits } = await github.request("GET", `compare/${base}...${head}`, Comparison);
      const latest = commits.map(({ sha, commit }) => ({ sha, subject: commit.message.split("\n")[0] ?? "" }));
      return { total: total_commits, latest: latest.reverse() };
    },
  };
}
