/** Asks GitHub what is about to be merged into a branch. The service and the publisher each ask for themselves. */
import * as z from "zod";
import { GitId } from "../evidence-schema/candidate.ts";
import { type GitHub, NotFound } from "./client.ts";
import { headOf, refPath } from "./repository.ts";

export interface Author {
  readonly login: string;
  /** GitHub's `author_association`, such as MEMBER. */
  readonly association: string;
}

interface ChangeOfPull {
  /** The number of the pull request. */
  readonly pull: number;
  readonly head: string;
  /** The head of the branch. A pull request's own `base.sha` can lag behind it. */
  readonly base: string;
}

/** A change is an open pull request, or an entry of the merge queue. */
export type Change =
  | (ChangeOfPull & { readonly inMergeQueue: false; readonly author: Author })
  | (ChangeOfPull & { readonly inMergeQueue: true });

export interface PullRequest {
  readonly head: string;
  /** When the pull request was merged into this branch. A merge into another branch does not count. */
  readonly mergedAt: string | undefined;
}

const OpenPull = z.object({
  number: z.int(),
  draft: z.boolean().optional(),
  head: z.object({ sha: GitId }),
  user: z.object({ login: z.string() }).nullable(),
  author_association: z.string(),
});
type OpenPull = z.infer<typeof OpenPull>;
const Refs = z.array(z.object({ ref: z.string(), object: z.object({ sha: GitId }) }));
const Comparison = z.object({ behind_by: z.int() });
const Pull = z.object({
  merged_at: z.string().nullable(),
  head: z.object({ sha: GitId }),
  base: z.object({ ref: z.string() }),
});

function changeOf({ number, head, user, author_association }: OpenPull, base: string): Change {
  const author = { login: user?.login ?? "", association: author_association };
  return { pull: number, head: head.sha, base, inMergeQueue: false, author };
}

export class Changes {
  constructor(
    private readonly github: GitHub,
    readonly branch: string,
  ) {}

  base(): Promise<string> {
    return headOf(this.github, this.branch);
  }

  /** The open changes, in the order in which to run them: the merge queue, pull requests from the newest, drafts. */
  async open(): Promise<Change[]> {
    const entries = await this.mergeQueue();
    const pulls = await this.openPulls();
    const base = await this.base();
    const queued = entries
      .filter(({ pull }) => pulls.some(({ number }) => number === pull))
      .map(({ pull, head }): Change => ({ pull, head, base, inMergeQueue: true }));
    const ready = pulls.filter(({ draft }) => !draft).map((pull) => changeOf(pull, base));
    const drafts = pulls.filter(({ draft }) => draft).map((pull) => changeOf(pull, base));
    return [...queued, ...ready, ...drafts];
  }

  /** Undefined if the repository has no such pull request. */
  async pull(number: number): Promise<PullRequest | undefined> {
    try {
      const { head, base, merged_at } = await this.github.request("GET", `pulls/${number}`, Pull);
      return { head: head.sha, mergedAt: merged_at && base.ref === this.branch ? merged_at : undefined };
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      // GitHub also answers 404 for a repository that it hides from this caller. In that case, this request throws.
      await this.base();
      return undefined;
    }
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    const comparison = await this.github.request("GET", `compare/${ancestor}...${commit}`, Comparison);
    return comparison.behind_by === 0;
  }

  /** GitHub keeps each entry as a branch named gh-readonly-queue/BRANCH/pr-NUMBER-SHA. */
  private async mergeQueue(): Promise<{ pull: number; head: string }[]> {
    const prefix = `gh-readonly-queue/${this.branch}/pr-`;
    const pages = await this.github.pages(`git/matching-refs/${refPath(prefix)}`, Refs);
    return pages.flat().flatMap(({ ref, object }) => {
      const number = /^([1-9]\d{0,8})-\w+$/.exec(ref.slice(`refs/heads/${prefix}`.length))?.[1];
      return number ? [{ pull: Number(number), head: object.sha }] : [];
    });
  }

  private async openPulls(): Promise<OpenPull[]> {
    // GitHub sorts them by age, so an edit cannot move a pull request to a page that has been read.
    const query = new URLSearchParams({ state: "open", base: this.branch, direction: "desc", per_page: "100" });
    const pages = await this.github.pages(`pulls?${query}`, z.array(OpenPull));
    return pages.flat();
  }
}
