/** Asks GitHub what is about to be merged into a branch. The service and the publisher each ask for themselves. */
import * as z from "zod";
import { GitId } from "../evidence-schema/candidate.ts";
import { Forbidden, type GitHub, NotFound } from "./client.ts";
import { headOf, refPath } from "./repository.ts";

interface ChangeOfPull {
  /** The number of the pull request. */
  readonly pull: number;
  readonly head: string;
  /** The head of the branch. A pull request's own `base.sha` can lag behind it. */
  readonly base: string;
}

export interface PullChange extends ChangeOfPull {
  readonly inMergeQueue: false;
  /** The author's login. */
  readonly author: string;
  /** Whether the branch's rules let it merge only through the merge queue, whose entry is then the proof. */
  readonly viaMergeQueue: boolean;
}

/** A change is an open pull request, or an entry of the merge queue. */
export type Change = PullChange | (ChangeOfPull & { readonly inMergeQueue: true });

export interface PullRequest {
  readonly head: string;
  /** When the pull request was merged into this branch. A merge into another branch does not count. */
  readonly mergedAt: string | undefined;
}

const ListedPull = z.object({
  number: z.int(),
  draft: z.boolean().optional(),
  head: z.object({ sha: GitId }),
  user: z.object({ login: z.string() }).nullable(),
  updated_at: z.string().default(""),
});
type ListedPull = z.infer<typeof ListedPull>;
const Pull = ListedPull.extend({
  state: z.string().optional(),
  merged_at: z.string().nullable(),
  base: z.object({ ref: z.string() }),
});
const Refs = z.array(z.object({ ref: z.string(), object: z.object({ sha: GitId }) }));
const Comparison = z.object({ behind_by: z.int() });
const Rules = z.array(z.object({ type: z.string() }));

/** GitHub does not list the time of a push. Each push renews `updated_at`, as does an edit or a comment. */
function latestFirst(a: ListedPull, b: ListedPull): number {
  return Number(a.draft ?? false) - Number(b.draft ?? false) || b.updated_at.localeCompare(a.updated_at);
}

export class Changes {
  constructor(
    private readonly github: GitHub,
    readonly branch: string,
  ) {}

  base(): Promise<string> {
    return headOf(this.github, this.branch);
  }

  /**
   * The open changes, in the order in which to run them: the merge queue, pull requests from the latest push, drafts.
   * `known` are the pull requests that were open before. If one closes between two pages of the list, the list misses
   * another. So each known pull request that the list lacks is asked for by itself.
   */
  async open(known: readonly number[] = []): Promise<Change[]> {
    const entries = await this.mergeQueue();
    const pulls = new Map((await this.openPulls()).map((pull) => [pull.number, pull]));
    for (const number of new Set([...known, ...entries.map(({ pull }) => pull)])) {
      const missed = pulls.has(number) ? undefined : await this.fetchPull(number);
      if (missed?.state === "open" && missed.base.ref === this.branch) pulls.set(number, missed);
    }
    const viaMergeQueue = await this.requiresMergeQueue();
    const base = await this.base();
    const queued = entries
      .filter(({ pull }) => pulls.has(pull))
      .map(({ pull, head }): Change => ({ pull, head, base, inMergeQueue: true }));
    const changeOf = ({ number: pull, head, user }: ListedPull): Change => {
      return { pull, head: head.sha, base, inMergeQueue: false, author: user?.login ?? "", viaMergeQueue };
    };
    return [...queued, ...[...pulls.values()].sort(latestFirst).map(changeOf)];
  }

  /** Undefined if the repository has no such pull request. */
  async pull(number: number): Promise<PullRequest | undefined> {
    const found = await this.fetchPull(number);
    if (!found) return undefined;
    const { head, base, merged_at } = found;
    return { head: head.sha, mergedAt: merged_at && base.ref === this.branch ? merged_at : undefined };
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    const comparison = await this.github.request("GET", `compare/${ancestor}...${commit}`, Comparison);
    return comparison.behind_by === 0;
  }

  private async fetchPull(number: number): Promise<z.infer<typeof Pull> | undefined> {
    try {
      return await this.github.request("GET", `pulls/${number}`, Pull);
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      // GitHub also answers 404 for a repository that it hides from this caller. In that case, this request throws.
      await this.base();
      return undefined;
    }
  }

  /** False also where GitHub has no rulesets. A result then holds for one base alone, which is the safe side. */
  private async requiresMergeQueue(): Promise<boolean> {
    try {
      const pages = await this.github.pages(`rules/branches/${encodeURIComponent(this.branch)}?per_page=100`, Rules);
      return pages.flat().some(({ type }) => type === "merge_queue");
    } catch (error) {
      if (error instanceof NotFound || error instanceof Forbidden) return false;
      throw error;
    }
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

  private async openPulls(): Promise<ListedPull[]> {
    // GitHub sorts them by age, so an edit cannot move a pull request to a page that has been read.
    const query = new URLSearchParams({ state: "open", base: this.branch, direction: "desc", per_page: "100" });
    const pages = await this.github.pages(`pulls?${query}`, z.array(ListedPull));
    return pages.flat();
  }
}
