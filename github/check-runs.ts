/** Posts a check run, which is the only thing that assay writes to GitHub. */
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { type GitHub, UnknownOutcome } from "./client.ts";
import { backOffMs, MAX_TRIES } from "./retries.ts";

/** The body of a check run. */
export interface Check {
  readonly name: string;
  readonly head_sha: string;
  /** Together with the name and the commit, this tells the check from every other check. */
  readonly external_id: string;
  /** Absent while the check is pending. `neutral` and `skipped` are left out: they would satisfy a required check. */
  readonly conclusion?: "success" | "failure" | "action_required" | "cancelled" | undefined;
  readonly details_url?: string | undefined;
  readonly output: { readonly title: string; readonly summary: string };
}

export const WITHDRAWN = {
  conclusion: "cancelled",
  output: { title: "Withdrawn", summary: "This no longer holds for the pull request as it is now." },
} as const;

const CheckRun = z.object({ id: z.int(), external_id: z.string().nullable(), conclusion: z.string().nullish() });
type CheckRun = z.infer<typeof CheckRun>;
const CheckRunPage = z.object({ check_runs: z.array(CheckRun) });

function bodyOf({ head_sha: _, ...check }: Check): object {
  return { ...check, status: check.conclusion ? "completed" : "queued" };
}

/** GitHub itself ends a check run as `stale` when it has been pending for 14 days. */
const OVER: readonly (string | null | undefined)[] = [WITHDRAWN.conclusion, "stale"];

/** The check runs that this App has made for `check`, and that are still in use. */
async function findPosted(github: GitHub, app: number, check: Check): Promise<CheckRun[]> {
  const query = new URLSearchParams({ check_name: check.name, app_id: String(app), filter: "all", per_page: "100" });
  const pages = await github.pages(`commits/${check.head_sha}/check-runs?${query}`, CheckRunPage);
  return pages
    .flatMap((page) => page.check_runs)
    .filter((posted) => posted.external_id === check.external_id && !OVER.includes(posted.conclusion));
}

async function postOnce(github: GitHub, app: number, check: Check): Promise<void> {
  const update = ({ id }: CheckRun, body: object): Promise<unknown> =>
    github.request("PATCH", `check-runs/${id}`, z.unknown(), body);
  const posted = await findPosted(github, app, check);
  // GitHub does not promise that a completed check run can be pending again. A new check run takes its place.
  const replaced = posted.filter(({ conclusion }) => conclusion && check.conclusion === undefined);
  const updated = posted.filter((each) => !replaced.includes(each));
  for (const each of updated) await update(each, bodyOf(check));
  const isWithdrawal = check.conclusion === WITHDRAWN.conclusion;
  if (updated.length === 0 && !isWithdrawal) {
    await github.request("POST", "check-runs", z.unknown(), { ...bodyOf(check), head_sha: check.head_sha });
  }
  // This comes last, since the merge queue ejects an entry whose latest check run is cancelled.
  for (const each of replaced) await update(each, { ...WITHDRAWN, status: "completed" });
}

/** GitHub does not keep `external_id` unique, so the check is looked for before each try to create it. */
export async function postCheck(github: GitHub, app: number, check: Check): Promise<void> {
  for (let tries = 1; ; tries += 1) {
    try {
      return await postOnce(github, app, check);
    } catch (error) {
      if (!(error instanceof UnknownOutcome) || tries === MAX_TRIES) throw error;
      await setTimeout(backOffMs(tries));
    }
  }
}
