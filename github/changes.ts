/** What is about to be merged into a branch, and which approval judges it. The service and the publisher each ask GitHub. */
import * as z from "zod";
import { GitId } from "../evidence-schema/candidate.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { type GitHub, NotFound } from "./client.ts";
import { headOf, refPath } from "./repository.ts";

export interface Change {
  readonly pull: number;
  readonly head: string;
  /** The branch's head. A pull request's own `base.sha` can lag behind it. */
  readonly base: string;
  /** An entry of the merge queue. GitHub has made the merge already, so its head is run as it is. */
  readonly queued: boolean;
  readonly author?: { readonly login: string; readonly association: string };
}

const Pulls = z.array(
  z.object({
    number: z.int(),
    draft: z.boolean().optional(),
    head: z.object({ sha: GitId }),
    user: z.object({ login: z.string() }).nullable(),
    author_association: z.string(),
  }),
);
const Refs = z.array(z.object({ ref: z.string(), object: z.object({ sha: GitId }) }));
const Behind = z.object({ behind_by: z.int() });
const Pull = z.object({
  merged_at: z.string().nullable(),
  head: z.object({ sha: GitId }),
  base: z.object({ ref: z.string() }),
});

/** A successor holds only on top of the very approval against which the owner reviewed it. */
export function waitingOn(current: Signed<Approval>, successors: readonly Signed<Approval>[]): Signed<Approval>[] {
  return successors.filter(({ predicate }) => predicate.pull && predicate.previous === current.digest);
}

export class Changes {
  constructor(
    private readonly github: GitHub,
    readonly branch: string,
  ) {}

  base(): Promise<string> {
    return headOf(this.github, this.branch);
  }

  /** In the order in which to run them: the merge queue, then the latest pull requests, then drafts. */
  async open(): Promise<Change[]> {
    const prefix = `gh-readonly-queue/${this.branch}/pr-`;
    const refs = await this.github.pages(`git/matching-refs/${refPath(prefix)}`, Refs);
    // By their age, so that a change to one cannot move it to a page that has been read.
    const query = new URLSearchParams({ state: "open", base: this.branch, direction: "desc", per_page: "100" });
    const pulls = (await this.github.pages(`pulls?${query}`, Pulls)).flat();
    const base = await this.base();
    const entries = refs.flat().flatMap(({ ref, object }) => {
      const pull = Number(/^([1-9]\d{0,8})-\w+$/.exec(ref.slice(`refs/heads/${prefix}`.length))?.[1]);
      return pulls.some(({ number }) => number === pull) ? [{ pull, head: object.sha, base, queued: true }] : [];
    });
    const proposed = pulls
      .sort((a, b) => Number(a.draft ?? false) - Number(b.draft ?? false))
      .map(({ number, head, user, author_association: association }) => {
        return { pull: number, head: head.sha, base, queued: false, author: { login: user?.login ?? "", association } };
      });
    return [...entries, ...proposed];
  }

  /** `mergedAt` is of a merge into this branch. Undefined is for a pull request that the repository does not have. */
  async pull(number: number): Promise<{ head: string; mergedAt: string | undefined } | undefined> {
    const found = await this.github.request("GET", `pulls/${number}`, Pull).catch(async (error: unknown) => {
      if (!(error instanceof NotFound)) throw error;
      // GitHub says the same of a repository that it does not show.
      await this.base();
    });
    return found
      ? { head: found.head.sha, mergedAt: (found.base.ref === this.branch && found.merged_at) || undefined }
      : undefined;
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await this.github.request("GET", `compare/${ancestor}...${commit}`, Behind)).behind_by === 0;
  }

  /** An entry of the queue has all the entries ahead of it, so the first successor among those is current when it lands. */
  async approvalOf(
    change: Change,
    open: readonly Change[],
    current: Signed<Approval>,
    successors: readonly Signed<Approval>[],
  ): Promise<Signed<Approval>> {
    const waiting = waitingOn(current, successors);
    const successorOf = ({ pull }: Change): Signed<Approval> | undefined =>
      waiting.find(({ predicate }) => predicate.pull === pull);
    let first = change;
    for (const other of open.filter((each) => change.queued && each.queued && each !== change && successorOf(each))) {
      if (await this.contains(first.head, other.head)) first = other;
    }
    return successorOf(first) ?? current;
  }
}
