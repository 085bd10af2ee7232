/** What a site or a peer is to its host: a function from a request to an answer. The host witnesses and sends. */
import type { IncomingHttpHeaders } from "node:http";

export interface SiteRequest {
  readonly method: string;
  /** What follows the site's own address. */
  readonly path: string;
  /** Without its question mark. */
  readonly query: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

export interface SiteAnswer {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Buffer | string | undefined;
  readonly held?: boolean | undefined;
  readonly delayMs?: number | undefined;
  readonly drop?: boolean | undefined;
}

export type Respond = (request: SiteRequest) => SiteAnswer | Promise<SiteAnswer>;

export interface SiteServer {
  /** The witness notes whether a request carries this token. */
  readonly token: string | undefined;
  readonly answer: Respond;
}

/** `USER:PASSWORD`, or an empty text if the request has no Basic authentication. */
export function basicCredentials({ authorization = "" }: IncomingHttpHeaders): string {
  const [, encoded = ""] = /^Basic (.*)/i.exec(authorization) ?? [];
  return Buffer.from(encoded, "base64").toString();
}
