/** A request as a scenario writes it, and the action that the gateway gets for it. */
import { asByteText } from "./bytes.ts";
import type { NewAction } from "./timeline.ts";

type RequestAction = Extract<NewAction, { kind: "request" }>;

/**
 * Where a request or a socket goes. Paths, headers and bodies may hold placeholders: `{{session-key}}`,
 * `{{provider-url}}`, `{{provider-key}}`, `{{storage}}`.
 */
export interface Target {
  readonly path: string;
  readonly headers?: Record<string, string>;
  /** Sent as the header `Cookie`. No cookie is kept from one request to the next. */
  readonly cookies?: Record<string, string>;
  /** Goes to the scenario's second server. */
  readonly to?: "second" | undefined;
}

export interface MultipartFile {
  readonly filename: string;
  /** The default is `application/octet-stream`. */
  readonly type?: string;
  readonly content: string | Uint8Array;
}

/** A list of values gives the field several times. */
type Fields<Value> = Readonly<Record<string, Value | readonly Value[]>>;

/** At most one of `body`, `json`, `form` and `multipart`. The last three set the content type, unless `headers` has one. */
export interface HttpRequest extends Target {
  readonly method: string;
  readonly body?: string | Uint8Array | undefined;
  readonly json?: unknown;
  readonly form?: Fields<string>;
  readonly multipart?: Fields<string | MultipartFile>;
}

interface Encoded {
  readonly body?: string | undefined;
  readonly latin1?: true;
  readonly type?: string;
}

function pairsOf<Value>(fields: Fields<Value>): [string, Value][] {
  return Object.entries(fields).flatMap(([name, values]) =>
    ([values].flat() as Value[]).map((value): [string, Value] => [name, value]),
  );
}

/** A placeholder keeps its braces, so that the gateway can fill it in. */
function formEncoded(text: string): string {
  return encodeURIComponent(text).replace(/%7B%7B([a-z-]+)%7D%7D/g, "{{$1}}");
}

/** As browsers write a field's or a file's name. */
function quoted(name: string): string {
  return `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
}

function partOf([name, value]: [string, string | MultipartFile]): string {
  const disposition = `Content-Disposition: form-data; name=${quoted(name)}`;
  if (typeof value === "string") return asByteText(`${disposition}\r\n\r\n${value}`);
  const { filename, type = "application/octet-stream", content } = value;
  return (
    asByteText(`${disposition}; filename=${quoted(filename)}\r\nContent-Type: ${type}\r\n\r\n`) + asByteText(content)
  );
}

function multipartOf(fields: Fields<string | MultipartFile>): Encoded {
  const parts = pairsOf(fields).map(partOf);
  const boundaryOf = (number: number): string => `assay-boundary-${number}`;
  let number = 0;
  while (parts.some((part) => part.includes(boundaryOf(number)))) number += 1;
  const boundary = boundaryOf(number);
  const body = `${parts.map((part) => `--${boundary}\r\n${part}\r\n`).join("")}--${boundary}--\r\n`;
  return { body, latin1: true, type: `multipart/form-data; boundary=${boundary}` };
}

function encode(label: string, request: HttpRequest): Encoded {
  const given = (["json", "body", "form", "multipart"] as const).filter((field) => request[field] !== undefined);
  if (given.length > 1) throw new Error(`the request "${label}" has both ${given[0]} and ${given[1]}`);
  const { body, json, form, multipart } = request;
  if (json !== undefined) return { body: JSON.stringify(json), type: "application/json" };
  if (multipart) return multipartOf(multipart);
  if (form) {
    const pairs = pairsOf(form).map((pair) => pair.map(formEncoded).join("="));
    return { body: pairs.join("&"), type: "application/x-www-form-urlencoded" };
  }
  return body instanceof Uint8Array ? { body: asByteText(body), latin1: true } : { body };
}

/** Fields that the kit does not know stay, so that the host refuses a mistyped field. */
export function withCookieHeader<T extends Target>({
  cookies,
  ...target
}: T): Omit<T, "cookies"> & { headers: Record<string, string> } {
  const headers: Record<string, string> = { ...target.headers };
  if (cookies)
    headers.cookie = Object.entries(cookies)
      .map((pair) => pair.join("="))
      .join("; ");
  return { ...target, headers };
}

export function requestAction(label: string, request: HttpRequest): RequestAction {
  const { json: _json, form: _form, multipart: _multipart, body: _body, ...target } = withCookieHeader(request);
  const { type, ...content } = encode(label, request);
  const hasContentType = Object.keys(target.headers).some((name) => name.toLowerCase() === "content-type");
  if (type && !hasContentType) target.headers["content-type"] = type;
  return { kind: "request", label, ...target, ...content };
}
