/** The service's tokens. routes.ts says which token opens which route. */
import { existsSync } from "node:fs";
import { Blocked, UsageError } from "../evidence-schema/blocked.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import { readToken, tokenFile } from "../platform/inputs.ts";
import { TOKEN_KINDS, type TokenKind } from "./api/formats.ts";

export type Tokens = Readonly<Partial<Record<TokenKind, string>>>;

/** A service can do without a viewer's token. */
export async function readTokens(folder: string): Promise<Tokens> {
  const kinds = TOKEN_KINDS.filter((kind) => kind !== "viewer" || existsSync(tokenFile(folder, kind)));
  const tokens: Partial<Record<TokenKind, string>> = {};
  for (const kind of kinds) tokens[kind] = await readToken(tokenFile(folder, kind));
  const areDistinct = new Set(Object.values(tokens)).size === kinds.length;
  if (!areDistinct) throw new UsageError("Each kind needs a token of its own.");
  return tokens;
}

/** Whether the `Authorization` header carries a token of an allowed kind. Each comparison takes constant time. */
export function hasToken(header: string | undefined, tokens: Tokens, allowed: readonly TokenKind[]): boolean {
  return allowed.flatMap((kind) => tokens[kind] ?? []).some((token) => hasBearerKey(header, token));
}

export function checkToken(header: string | undefined, tokens: Tokens, allowed: readonly TokenKind[]): void {
  if (hasToken(header, tokens, allowed)) return;
  throw new Blocked("token-refused", `The controller wants its ${allowed.join(" or ")} token for this.`);
}

/** A browser sends a token as the password of HTTP's Basic scheme. This gives the header that a program would send. */
export function asBearer(header: string | undefined): string | undefined {
  const credentials = /^Basic (\S+)$/.exec(header ?? "")?.[1];
  if (!credentials) return header;
  return `Bearer ${String(Buffer.from(credentials, "base64"))
    .replace(/^[^:]*:/, "")
    .trim()}`;
}
