/** A request as a scenario writes it, and a reply's headers as a scenario or a rule reads them. */
import type { Entry } from "../../evidence-schema/record.ts";
import type { NewAction } from "./timeline.ts";

type RequestAction = Extract<NewAction, { kind: "request" }>;

/**
 * Paths, headers and bodies may hold placeholders: `{{session-key}}`, `{{provider-url}}`, `{{provider-key}}`,
 * `{{storage}}`.
 */
export interface HttpRequest {
  readonly method: RequestAction["method"];
  readonly path: string;
  readonly headers?: Record<string, string>;
  readonly body?: string | undefined;
  /** In place of `body`: a value to send as JSON. Unless `headers` has a content type, that is `application/json`. */
  readonly json?: unknown;
}

export type Reply = Extract<Entry, { kind: "reply" }>;

export function requestAction(label: string, { json, ...request }: HttpRequest): RequestAction {
  const action: RequestAction = { kind: "request", label, headers: {}, ...request };
  if (json === undefined) return action;
  if (request.body !== undefined) throw new Error(`the request "${label}" has both json and body`);
  const headers = { ...request.headers };
  const hasContentType = Object.keys(headers).some((name) => name.toLowerCase() === "content-type");
  if (!hasContentType) headers["content-type"] = "application/json";
  return { ...action, headers, body: JSON.stringify(json) };
}

/** A header's name may be given in any case. */
export interface ReplyHeaders {
  /** Null if the reply has no such header. The values of a header that came several times are joined with `, `. */
  get(name: string): string | null;
  /** Each value of the header, in order. `Set-Cookie` needs this, since a cookie can hold a comma. */
  all(name: string): string[];
}

export function headersOf(reply: Reply): ReplyHeaders {
  // The gateway writes this JSON, with each name in lower case.
  const recorded: Record<string, string | string[]> = JSON.parse(reply.headers.text);
  const byName = new Map(Object.entries(recorded));
  const all = (name: string): string[] => [byName.get(name.toLowerCase()) ?? []].flat();
  const get = (name: string): string | null => (byName.has(name.toLowerCase()) ? all(name).join(", ") : null);
  return { get, all };
}
