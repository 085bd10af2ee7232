/** Asks GitHub who may write to the repository, and who has asked for a new try. */
import * as z from "zod";
import { type GitHub, NotFound } from "./client.ts";

export const RETRY_COMMENT = "/assay retry";

/** A comment that asks for a new try. */
export interface RetryRequest {
  readonly pull: number;
  readonly login: string;
  readonly at: number;
}

const PERMISSION_KEPT_MS = 900_000;
const REQUEST_KEPT_MS = 86_400_000;
/** GitHub's clock is not ours, and a new comment can take a moment to be listed. */
const OVERLAP_MS = 300_000;

/** GitHub gives `write` for a maintainer too, and `read` for someone who may triage. */
const Permission = z.object({ permission: z.string() });
const Comments = z.array(
  z.object({
    id: z.int(),
    issue_url: z.string(),
    body: z.string().nullish(),
    created_at: z.string(),
    user: z.object({ login: z.string() }).nullable(),
  }),
);

export class People {
  private readonly permissions = new Map<string, { mayWrite: boolean; until: number }>();
  /** By the comment's id. */
  private readonly requests = new Map<number, RetryRequest>();
  private commentsReadAt = 0;

  constructor(private readonly github: GitHub) {}

  /** A pull request's `author_association` does not tell: it hides private members, and shows those who may only read. */
  async mayWrite(login: string): Promise<boolean> {
    const known = this.permissions.get(login);
    if (known && known.until > Date.now()) return known.mayWrite;
    const mayWrite = login !== "" && ["admin", "write"].includes(await this.permissionOf(login));
    this.permissions.set(login, { mayWrite, until: Date.now() + PERMISSION_KEPT_MS });
    return mayWrite;
  }

  /** The requests of the last 24 hours, by anyone. */
  async retryRequests(): Promise<RetryRequest[]> {
    const now = Date.now();
    const since = new Date(Math.max(this.commentsReadAt - OVERLAP_MS, now - REQUEST_KEPT_MS)).toISOString();
    const query = new URLSearchParams({ since: since.replace(/\.\d+/, ""), per_page: "100" });
    const comments = (await this.github.pages(`issues/comments?${query}`, Comments)).flat();
    this.commentsReadAt = now;
    for (const { id, issue_url, body, created_at, user } of comments) {
      if (!user || body?.trim().toLowerCase() !== RETRY_COMMENT) continue;
      this.requests.set(id, {
        pull: Number(issue_url.split("/").at(-1)),
        login: user.login,
        at: Date.parse(created_at),
      });
    }
    for (const [id, { at }] of this.requests) {
      if (at < now - REQUEST_KEPT_MS) this.requests.delete(id);
    }
    return [...this.requests.values()];
  }

  private async permissionOf(login: string): Promise<string> {
    try {
      const path = `collaborators/${encodeURIComponent(login)}/permission`;
      return (await this.github.request("GET", path, Permission)).permission;
    } catch (error) {
      if (error instanceof NotFound) return "none";
      throw error;
    }
  }
}
