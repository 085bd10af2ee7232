/** The other services that a scenario needs the candidate to reach. They keep a witness of their own. */
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Redact } from "../evidence-schema/content.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import type { ProviderCommand } from "../evidence-schema/provider.ts";
import type { Witness } from "./witness.ts";

type Hosted = Extract<ProviderCommand, { kind: "site" }>;

export class Sites {
  private readonly hosted = new Map<string, Hosted>();

  constructor(
    readonly witness: Witness,
    private readonly redact: Redact,
    private readonly limit: number,
  ) {}

  set(site: Hosted): void {
    this.hosted.set(site.cue, site);
  }

  isUsed(): boolean {
    return this.hosted.size > 0;
  }

  serve({ url = "", headers }: IncomingMessage, response: ServerResponse): unknown {
    const [, cue = "", path = ""] = /^\/sites\/([^/?]+)([^?]*)/.exec(url) ?? [];
    const hosted = this.hosted.get(cue);
    if (!hosted || this.witness.bytes > this.limit) return response.writeHead(404).end();
    const { token, pages } = hosted.site;
    const page = Object.hasOwn(pages, path) ? pages[path] : undefined;
    const status = token && !hasBearerKey(headers.authorization, token) ? 401 : page === undefined ? 404 : 200;
    const basic = Buffer.from(headers.authorization?.replace(/^Basic /i, "") ?? "", "base64");
    const shown = token !== undefined && `${url} ${JSON.stringify(headers)} ${basic}`.includes(token);
    this.witness.add({
      visit: this.witness.count,
      scenario: hosted.scenario,
      cue,
      path: this.redact(path).text,
      token: shown,
      status,
    });
    return response
      .writeHead(status, { "content-type": "text/plain" })
      .end(status === 200 ? Buffer.from(page ?? "", "base64") : "");
  }
}
