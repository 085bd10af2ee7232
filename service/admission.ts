/** Whose code may run on the controller, and who may ask for a new try. */
import { type Cause, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import type { Activity } from "../github/change-state.ts";
import type { Change } from "../github/changes.ts";
import type { People } from "../github/people.ts";

export class Admission {
  /** An operator's permission is for one head. It lasts when the base moves, and ends when the author pushes. */
  private permittedHeads = new Set<string>();
  private admittedAuthors = new Set<string>();
  /** By pull request, when a new try was last asked for. */
  retryAsked: ReadonlyMap<number, number> = new Map();
  /** Why GitHub did not say whether some author may write. That holds back only the pull requests of that author. */
  trouble: Cause | undefined;
  private areCommentsUnread = false;

  constructor(
    /** Logins in lower case, `@collaborators` or `@everyone`. */
    private readonly authors: readonly string[],
    private readonly people: People,
    private readonly say: (text: string) => void,
  ) {}

  admits(change: Change): boolean {
    // Only someone who may merge can put a pull request into the merge queue.
    if (change.inMergeQueue) return true;
    return this.permittedHeads.has(change.head) || this.admittedAuthors.has(change.author);
  }

  permit(head: string): void {
    this.permittedHeads.add(head);
  }

  /** Asks GitHub about the authors and the comments of these changes. */
  async update(changes: readonly Change[], { runs, jobs }: Activity): Promise<void> {
    // A head whose merge has been queued or run before stays admitted, also after a restart of the service.
    const ofRuns = runs.flatMap(({ began: { git } }) => (git?.base ? git.ref : []));
    const ofJobs = jobs.flatMap(({ candidate }) =>
      candidate.kind === "commit" && candidate.base ? candidate.ref : [],
    );
    const open = new Set(changes.map(({ head }) => head));
    this.permittedHeads = new Set([...this.permittedHeads, ...ofRuns, ...ofJobs].filter((head) => open.has(head)));

    const authors = changes.flatMap((change) =>
      change.inMergeQueue || this.permittedHeads.has(change.head) ? [] : change.author,
    );
    const admitted = new Set<string>();
    let trouble: Cause | undefined;
    for (const author of new Set(authors)) {
      try {
        if (await this.isAdmittedAuthor(author)) admitted.add(author);
      } catch (error) {
        trouble = causeOf(error);
      }
    }
    this.admittedAuthors = admitted;
    this.trouble = trouble;
    await this.updateRetries(changes);
  }

  private async isAdmittedAuthor(login: string): Promise<boolean> {
    if (this.authors.includes("@everyone") || this.authors.includes(login.toLowerCase())) return true;
    return this.authors.includes("@collaborators") && this.people.mayWrite(login);
  }

  /** A comment admits no code, and comments that cannot be read hold no other run back. */
  private async updateRetries(changes: readonly Change[]): Promise<void> {
    const asked = new Map<number, number>();
    try {
      for (const { pull, login, at } of await this.people.retryRequests()) {
        const change = changes.find((each) => each.pull === pull && !each.inMergeQueue);
        if (!change || change.inMergeQueue) continue;
        const mayAsk = login === change.author || (await this.people.mayWrite(login));
        if (mayAsk) asked.set(pull, Math.max(at, asked.get(pull) ?? 0));
      }
      this.retryAsked = asked;
      this.areCommentsUnread = false;
    } catch (error) {
      if (!this.areCommentsUnread) this.say(`The comments that ask for a new try cannot be read: ${messageOf(error)}`);
      this.areCommentsUnread = true;
    }
  }
}
