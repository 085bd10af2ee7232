/** Requests to GitHub's REST API for one repository. */
import type { KeyObject } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { SignJWT } from "jose/jwt/sign";
import * as z from "zod";
import { Blocked, messageOf, orBlock } from "../evidence-schema/blocked.ts";
import { repositoryKey } from "../evidence-schema/repository.ts";
import { call, gist, type Reply } from "../platform/http.ts";
import type { Pacer } from "./pacer.ts";
import { backOffMs, MAX_TRIES, rateLimitWaitMs } from "./retries.ts";

export interface App {
  readonly api: string;
  readonly id: number;
  readonly key: KeyObject;
}

/** The publisher is a GitHub App. Only with `gate` does the App ask for the right to read pull requests. */
type AppIdentity = App & { readonly gate?: boolean };

/** The service has a token that can only read. */
interface TokenIdentity {
  readonly api: string;
  readonly token: string;
}

export type Identity = AppIdentity | TokenIdentity;

/** GitHub may have carried the request out. */
export class UnknownOutcome extends Blocked {}

export class NotFound extends Blocked {}

/** GitHub knows the caller, and does not let it do this. It is no rate limit. */
export class Forbidden extends Blocked {}

interface Request {
  readonly method: string;
  readonly url: string;
  readonly body?: object | undefined;
  /** Whether it is harmless if GitHub carries the request out twice. */
  readonly repeatable: boolean;
  /** Called before each try, since a token can expire during a wait. */
  bearer(): Promise<string>;
}

/** `url` is where the reply came from. */
type Answer = Reply & { readonly url: string };

/** One try of a request. `reply` is absent if no answer came. */
type Try =
  | { readonly ok: true; readonly reply: Answer }
  | { readonly ok: false; readonly reply?: Reply; readonly reason: string };

const MAX_WAIT_MS = 3_700_000;
const MAX_PAGES = 50;
const TOKEN_RENEWAL_MS = 300_000;
export const HEADERS = {
  accept: "application/vnd.github+json",
  "user-agent": "assay",
  "x-github-api-version": "2022-11-28",
};
const PERMISSIONS = { checks: "write", contents: "read" };

const Installation = z.object({ id: z.int(), permissions: z.record(z.string(), z.string()).optional() });
const AccessToken = z.object({ token: z.string(), expires_at: z.string() });
type AccessToken = z.infer<typeof AccessToken>;

function parse<T>(schema: z.ZodType<T>, { body }: Reply): T {
  return orBlock("github-failed", "GitHub's answer is malformed", () => schema.parse(JSON.parse(String(body))));
}

/** GitHub redirects each request about a renamed repository. The token follows only within GitHub's own API. */
function redirectIn({ status, headers }: Reply, api: string): string | undefined {
  const location = headers.get("location");
  const isRedirect = [301, 302, 307, 308].includes(status);
  return isRedirect && location?.startsWith(`${api}/`) ? location : undefined;
}

async function tryOnce({ method, url, body, bearer }: Request, api: string): Promise<Try> {
  const headers = { ...HEADERS, authorization: `Bearer ${await bearer()}` };
  try {
    const first = await call(url, { method, headers, body });
    const movedTo = redirectIn(first, api);
    const reply = movedTo ? await call(movedTo, { method, headers, body }) : first;
    if (reply.status < 300) return { ok: true, reply: { ...reply, url: movedTo ?? url } };
    return { ok: false, reply, reason: `${method} ${url} got ${gist(reply)}` };
  } catch (error) {
    return { ok: false, reason: `${method} ${url} got no answer: ${messageOf(error)}` };
  }
}

/** The App's proof of who it is. It is dated a minute back, in case GitHub's clock is behind. */
function signAppJwt({ id, key }: App): Promise<string> {
  const now = Math.floor(Date.now() / 1000);
  return new SignJWT({ iss: String(id), iat: now - 60, exp: now + 480 }).setProtectedHeader({ alg: "RS256" }).sign(key);
}

/** The host of the web site whose API this is. GitHub Enterprise Server has its API at /api/v3 of its own host. */
export function hostOf(api: string): string {
  return new URL(api).host.replace(/^api\./, "");
}

/** OWNER/NAME. */
export function nameOnGitHub(repository: string): string {
  const name = /^(?:[^/]+\/)?([\w.-]+\/[\w.-]+)$/.exec(repositoryKey(repository))?.[1];
  if (!name) throw new Blocked("github-failed", `The approval is for ${repository}, which is not on GitHub.`);
  return name;
}

export class GitHub {
  private readonly repository: string;
  /** The repository's address in the API. It changes once GitHub has said that the repository is renamed. */
  private root: string;
  private appToken: AccessToken | undefined;

  constructor(
    private readonly identity: Identity,
    repository: string,
    private readonly say: (text: string) => void,
    private readonly pacer?: Pacer,
  ) {
    this.repository = nameOnGitHub(repository);
    this.root = `${identity.api}/repos/${this.repository}`;
  }

  /** `path` is relative to the repository's URL. A POST is not sent again after an unknown outcome. */
  async request<T>(method: "GET" | "POST" | "PATCH", path: string, schema: z.ZodType<T>, body?: object): Promise<T> {
    // An App's first token tells whether the repository is renamed, which spares a write its redirect.
    await this.accessToken();
    const send = (): Promise<Reply> => this.sendWithToken(method, this.url(path), body);
    return parse(schema, await (method !== "GET" && this.pacer ? this.pacer.pace(send) : send()));
  }

  async pages<T>(path: string, schema: z.ZodType<T>): Promise<T[]> {
    const pages: T[] = [];
    let url: string | undefined = this.url(path);
    while (url) {
      // The address of the next page comes from a reply, and the token must not follow it to another host.
      const isElsewhere = !url.startsWith(`${this.identity.api}/`);
      if (isElsewhere || pages.length === MAX_PAGES) {
        throw new Blocked("github-failed", `GitHub's pages lead elsewhere, or do not end: ${url}`);
      }
      const reply = await this.sendWithToken("GET", url);
      pages.push(parse(schema, reply));
      url = /<([^>]+)>; *rel="next"/.exec(reply.headers.get("link") ?? "")?.[1];
    }
    return pages;
  }

  /** What the installation's owner has accepted, which can be less than the App asks for. */
  async grantedTo(app: App): Promise<Record<string, string>> {
    return (await this.installationOf(app)).permissions ?? {};
  }

  private url(path: string): string {
    return `${this.root}/${path}`;
  }

  private async installationOf(app: App): Promise<z.infer<typeof Installation>> {
    const url = this.url("installation");
    const answer = await this.send({ method: "GET", url, repeatable: true, bearer: () => signAppJwt(app) });
    this.root = answer.url.replace(/\/installation$/, "");
    return parse(Installation, answer);
  }

  private sendWithToken(method: string, url: string, body?: object): Promise<Reply> {
    return this.send({ method, url, body, repeatable: method !== "POST", bearer: () => this.accessToken() });
  }

  private async accessToken(): Promise<string> {
    if ("token" in this.identity) return this.identity.token;
    if (!this.appToken || Date.parse(this.appToken.expires_at) - Date.now() <= TOKEN_RENEWAL_MS) {
      this.appToken = await this.newAppToken(this.identity);
    }
    return this.appToken.token;
  }

  /** The token is for this repository alone, and has only the permissions that the publisher needs. */
  private async newAppToken(app: AppIdentity): Promise<AccessToken> {
    const installation = await this.installationOf(app);
    const url = `${app.api}/app/installations/${installation.id}/access_tokens`;
    const permissions = app.gate ? { ...PERMISSIONS, pull_requests: "read" } : PERMISSIONS;
    // The new address of a renamed repository has its id, and the old name no longer stands for it in a token.
    const id = /\/repositories\/(\d+)$/.exec(this.root)?.[1];
    const scope = id ? { repository_ids: [Number(id)] } : { repositories: [this.repository.split("/")[1]] };
    const request = { method: "POST", url, body: { ...scope, permissions }, repeatable: true };
    return parse(AccessToken, await this.send({ ...request, bearer: () => signAppJwt(app) }));
  }

  private async send(request: Request): Promise<Answer> {
    for (let retry = 0; ; retry += 1) {
      const tried = await tryOnce(request, this.identity.api);
      if (tried.ok) return tried.reply;
      const { reply, reason } = tried;
      if (reply?.status === 404) throw new NotFound("github-failed", reason);

      const isOutcomeUnknown = !reply || reply.status >= 500;
      if (isOutcomeUnknown && !request.repeatable) throw new UnknownOutcome("github-failed", reason);
      // A token can be revoked before it expires, so one refusal is worth a new token.
      const mayBeRevoked = reply?.status === 401 && retry === 0;
      if (mayBeRevoked) this.appToken = undefined;
      const limitMs = reply ? rateLimitWaitMs(reply, retry, Date.now()) : undefined;
      if (reply?.status === 403 && limitMs === undefined) throw new Forbidden("github-failed", reason);
      const canWaitOutLimit = limitMs !== undefined && limitMs <= MAX_WAIT_MS;

      const isWorthRetrying = isOutcomeUnknown || mayBeRevoked || canWaitOutLimit;
      if (!isWorthRetrying || retry + 1 === MAX_TRIES) throw new Blocked("github-failed", reason);
      if (canWaitOutLimit) this.say(`GitHub's rate limit is reached. Waiting ${Math.ceil(limitMs / 1000)} s.`);
      await setTimeout(limitMs ?? backOffMs(retry));
    }
  }
}
