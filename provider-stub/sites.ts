/** Hosts the sites and the peers that scenarios ask for, each at `/sites/CUE`. They share a witness of their own. */
import { setMaxListeners } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { Redact } from "../evidence-schema/content.ts";
import { readUpTo } from "../platform/streams.ts";
import { Holds } from "./holds.ts";
import { basicCredentials, type SiteAnswer, type SiteServer } from "./peers/site-server.ts";
import type { Witness } from "./witness.ts";

interface Hosted {
  readonly scenario: string;
  readonly server: SiteServer;
  readonly holds: Holds;
  /** Once the scenario has ended, no answer is held or delayed. */
  readonly ended: AbortController;
}

/** Whether the token is anywhere in the request's address or headers, even as the password of Basic authentication. */
function carriesToken({ url = "", headers }: IncomingMessage, token: string): boolean {
  return `${url} ${JSON.stringify(headers)} ${basicCredentials(headers)}`.includes(token);
}

/** In base64, a key would escape both the redaction and a rule about leaks. */
function withBasicDecoded(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const credentials = basicCredentials(headers);
  return credentials ? { ...headers, authorization: `Basic ${credentials}` } : headers;
}

async function send(response: ServerResponse, answer: SiteAnswer, { holds, ended }: Hosted): Promise<void> {
  const { signal } = ended;
  if (answer.held && !signal.aborted) await holds.hold(signal);
  if (answer.delayMs) await setTimeout(answer.delayMs, undefined, { signal, ref: false }).catch(() => {});
  if (answer.drop) response.destroy();
  else response.writeHead(answer.status, answer.headers).end(answer.body);
}

export class Sites {
  private readonly hosted = new Map<string, Hosted>();
  private isClosed = false;

  constructor(
    readonly witness: Witness,
    private readonly redact: Redact,
    private readonly limits: { readonly message: number; readonly witness: number },
    private readonly onFlood: (detail: string) => void,
  ) {}

  /** Takes the place of an earlier site with this cue, whose held answers are then sent. */
  set({ scenario, cue }: { scenario: string; cue: string }, server: SiteServer): void {
    this.hosted.get(cue)?.ended.abort();
    const ended = new AbortController();
    setMaxListeners(0, ended.signal);
    this.hosted.set(cue, { scenario, server, holds: new Holds(), ended });
  }

  release(cue: string): void {
    this.hosted.get(cue)?.holds.release();
  }

  end(scenario: string): void {
    for (const hosted of this.hosted.values()) if (hosted.scenario === scenario) hosted.ended.abort();
  }

  /** The witness takes no more visits. */
  close(): void {
    this.isClosed = true;
  }

  isUsed(): boolean {
    return this.hosted.size > 0;
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { url = "", method = "", headers } = request;
    const [, cue = "", path = "", query = ""] = /^\/sites\/([^/?]+)([^?]*)\??(.*)/.exec(url) ?? [];
    const hosted = this.hosted.get(cue);
    if (!hosted) return response.writeHead(404).end();
    const { limits, witness, redact } = this;
    const body = await readUpTo(request, limits.message);
    if (!body) return this.refuseFlood(response, `a request to a site over ${limits.message} bytes`);
    // A visit that is served and not witnessed would let a rule about an absence pass.
    if (witness.bytes > limits.witness)
      return this.refuseFlood(response, `more than ${limits.witness} bytes of visits`);

    const { token } = hosted.server;
    const answer = await hosted.server.answer({ method, path, query, headers, body });
    if (this.isClosed) return response.writeHead(404).end();
    witness.add({
      visit: witness.count,
      scenario: hosted.scenario,
      cue,
      path: redact(path).text,
      token: token !== undefined && carriesToken(request, token),
      status: answer.drop ? 0 : answer.status,
      method,
      query: redact(query),
      headers: redact(JSON.stringify(withBasicDecoded(headers))),
      body: redact(body),
    });
    return send(response, answer, hosted);
  }

  private refuseFlood(response: ServerResponse, detail: string): void {
    this.onFlood(detail);
    response.writeHead(413).end();
  }
}
