/** The other services that a scenario needs the candidate to reach. They keep a witness of their own. */
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Redact } from "../evidence-schema/content.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import type { ProviderCommand } from "../evidence-schema/provider.ts";
import type { Witness } from "./witness.ts";

type HostedSite = Extract<ProviderCommand, { kind: "site" }>;

/** Whether the token is anywhere in the request's address or headers, even as the password of Basic authentication. */
function carriesToken({ url = "", headers }: IncomingMessage, token: string): boolean {
  const basic = Buffer.from(headers.authorization?.replace(/^Basic /i, "") ?? "", "base64");
  return `${url} ${JSON.stringify(headers)} ${basic}`.includes(token);
}

export class Sites {
  private readonly hosted = new Map<string, HostedSite>();

  constructor(
    readonly witness: Witness,
    private readonly redact: Redact,
    private readonly limit: number,
  ) {}

  set(site: HostedSite): void {
    this.hosted.set(site.cue, site);
  }

  isUsed(): boolean {
    return this.hosted.size > 0;
  }

  serve(request: IncomingMessage, response: ServerResponse): unknown {
    const { url = "", headers } = request;
    const [, cue = "", path = ""] = /^\/sites\/([^/?]+)([^?]*)/.exec(url) ?? [];
    const hosted = this.hosted.get(cue);
    if (!hosted || this.witness.bytes > this.limit) return response.writeHead(404).end();
    const { token, pages } = hosted.site;
    const page = Object.hasOwn(pages, path) ? pages[path] : undefined;
    const isRefused = token ? !hasBearerKey(headers.authorization, token) : false;
    const statusOfPage = page === undefined ? 404 : 200;
    const status = isRefused ? 401 : statusOfPage;
    this.witness.add({
      visit: this.witness.count,
      scenario: hosted.scenario,
      cue,
      path: this.redact(path).text,
      token: token !== undefined && carriesToken(request, token),
      status,
    });
    return response
      .writeHead(status, { "content-type": "text/plain" })
      .end(status === 200 ? Buffer.from(page ?? "", "base64") : "");
  }
}
