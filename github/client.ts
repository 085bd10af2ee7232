/** Requests to GitHub for one repository, with the retries and waits that GitHub asks for. */
import type { KeyObject } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { SignJWT } from "jose/jwt/sign";
import * as z from "zod";
import { Blocked, messageOf, orBlock } from "../evidence-schema/blocked.ts";
import { repositoryKey } from "../evidence-schema/repository.ts";
import { call, gist, type Reply } from "../platform/http.ts";

export interface App {
  readonly api: string;
  readonly id: number;
  readonly key: KeyObject;
}

/** The publisher is an App, which asks for pull requests only if it gates them. The service has a token that reads. */
export type Identity = (App & { readonly gate?: boolean }) | { readonly api: string; readonly token: string };

export const ATTEMPTS = 4;
const MAX_WAIT_MS = 3_700_000;
const MAX_PAGES = 50;
const HEADERS = { accept: "application/vnd.github+json", "user-agent": "assay", "x-github-api-version": "2022-11-28" };
const PERMISSIONS = { checks: "write", contents: "read" };

/** The request may have been carried out. */
export class UnknownOutcome extends Blocked {}

export class NotFound extends Blocked {}

/** How long to wait, if this is a rate limit. A limited request was not carried out. */
export function limitedFor({ status, headers, body }: Reply, attempt: number, now: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  if (headers.has("retry-after")) return (Number(headers.get("retry-after")) || 1) * 1000;
  if (headers.get("x-ratelimit-remaining") === "0")
    return Math.max(Number(headers.get("x-ratelimit-reset")) * 1000 - now, 0) + 1000;
  return status === 429 || /rate limit/i.test(String(body)) ? 60_000 * 2 ** attempt : undefined;
}

export function backOff(attempt: number): Promise<void> {
  return setTimeout(500 * 2 ** attempt);
}

function parse<T>(schema: z.ZodType<T>, { body }: Reply): T {
  return orBlock("github-failed", "GitHub's answer is malformed", () => schema.parse(JSON.parse(String(body))));
}

/** OWNER/NAME. */
export function nameOnGitHub(repository: string): string {
  const name = /^(?:[^/]+\/)?([\w.-]+\/[\w.-]+)$/.exec(repositoryKey(repository))?.[1];
  if (!name) throw new Blocked("github-failed", `The approval is for ${repository}, which is not on GitHub.`);
  return name;
}

export class GitHub {
  private readonly repository: string;
  private token: { token: string; expires_at: string } | undefined;

  constructor(
    private readonly identity: Identity,
    repository: string,
    private readonly say: (text: string) => void,
  ) {
    this.repository = nameOnGitHub(repository);
  }

  /** `path` is below the repository's. Only a POST is not sent again after an unknown outcome. */
  async request<T>(method: "GET" | "POST" | "PATCH", path: string, schema: z.ZodType<T>, body?: object): Promise<T> {
    return parse(schema, await this.authorised(method, this.url(path), body));
  }

  async pages<T>(path: string, schema: z.ZodType<T>): Promise<T[]> {
    const pages: T[] = [];
    for (let url: string | undefined = this.url(path); url; ) {
      if (!url.startsWith(`${this.identity.api}/`) || pages.length === MAX_PAGES)
        throw new Blocked("github-failed", `GitHub's pages lead elsewhere, or do not end: ${url}`);
      const reply = await this.authorised("GET", url);
      pages.push(parse(schema, reply));
      url = /<([^>]+)>; *rel="next"/.exec(reply.headers.get("link") ?? "")?.[1];
    }
    return pages;
  }

  private url(path: string): string {
    return `${this.identity.api}/repos/${this.repository}/${path}`;
  }

  private async authorised(method: string, url: string, body?: object): Promise<Reply> {
    return this.send(method, url, () => this.accessToken(), body, method !== "POST");
  }

  private async accessToken(): Promise<string> {
    const { identity } = this;
    if ("token" in identity) return identity.token;
    if (this.token && Date.parse(this.token.expires_at) - Date.now() > 300_000) return this.token.token;
    const jwt = (now = Math.floor(Date.now() / 1000)): Promise<string> =>
      new SignJWT({ iss: String(identity.id), iat: now - 60, exp: now + 480 })
        .setProtectedHeader({ alg: "RS256" })
        .sign(identity.key);
    const { id } = parse(z.object({ id: z.int() }), await this.send("GET", this.url("installation"), jwt));
    const permissions = { ...PERMISSIONS, ...(identity.gate && { pull_requests: "read" }) };
    const narrow = { repositories: [this.repository.split("/")[1]], permissions };
    const reply = await this.send("POST", `${this.identity.api}/app/installations/${id}/access_tokens`, jwt, narrow);
    this.token = parse(z.object({ token: z.string(), expires_at: z.string() }), reply);
    return this.token.token;
  }

  private async send(
    method: string,
    url: string,
    bearer: () => Promise<string>,
    body?: object,
    repeatable = true,
  ): Promise<Reply> {
    for (let attempt = 0; ; attempt += 1) {
      const headers = { ...HEADERS, authorization: `Bearer ${await bearer()}` };
      const reply = await call(url, { method, headers, body }).catch(messageOf);
      const lost = typeof reply === "string";
      if (!lost && reply.status < 300) return reply;
      const reason = `${method} ${url} got ${lost ? `no answer: ${reply}` : gist(reply)}`;
      if (!lost && reply.status === 404) throw new NotFound("github-failed", reason);
      const unknown = lost || reply.status >= 500;
      if (unknown && !repeatable) throw new UnknownOutcome("github-failed", reason);
      const wait = lost ? undefined : limitedFor(reply, attempt, Date.now());
      // A token can be revoked before it expires.
      const stale = !lost && reply.status === 401 && attempt === 0;
      if (stale) this.token = undefined;
      if (attempt + 1 === ATTEMPTS || !(unknown || stale || (wait && wait <= MAX_WAIT_MS)))
        throw new Blocked("github-failed", reason);
      if (wait) this.say(`GitHub's rate limit is reached. Waiting ${Math.ceil(wait / 1000)} s.`);
      await (wait ? setTimeout(wait) : backOff(attempt));
    }
  }
}
