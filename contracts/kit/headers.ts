/** The headers of a reply, of the head of a socket or a stream, or of a visit to a peer. */
import type { Content } from "../../evidence-schema/content.ts";
import type { Entry } from "../../evidence-schema/record.ts";

export type Reply = Extract<Entry, { kind: "reply" }>;

/** A header's name may be given in any case. */
export interface ReplyHeaders {
  /** Null if there is no such header. The values of a header that came several times are joined with `, `. */
  get(name: string): string | null;
  /** Each value of the header, in order. `Set-Cookie` needs this, since a cookie can hold a comma. */
  all(name: string): string[];
}

export function headersOf({ headers }: { readonly headers?: Content | undefined }): ReplyHeaders {
  // The gateway or the provider writes this JSON, with each name in lower case.
  const recorded: Record<string, string | string[]> = JSON.parse(headers?.text ?? "{}");
  const byName = new Map(Object.entries(recorded));
  const all = (name: string): string[] => [byName.get(name.toLowerCase()) ?? []].flat();
  const get = (name: string): string | null => (byName.has(name.toLowerCase()) ? all(name).join(", ") : null);
  return { get, all };
}

/** The value of each cookie that the reply sets, by the cookie's name. The result fits a request's `cookies`. */
export function cookiesOf(reply: Reply): Record<string, string> {
  const pairs = headersOf(reply)
    .all("set-cookie")
    .flatMap((line) => {
      const [, name, value = ""] = /^([^=;]+)=([^;]*)/.exec(line) ?? [];
      return name ? [[name.trim(), value.trim()]] : [];
    });
  return Object.fromEntries(pairs);
}
