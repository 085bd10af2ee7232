/** The service's three tokens. routes.ts says which token opens which route. */
import { Blocked, UsageError } from "../evidence-schema/blocked.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import { readToken, tokenFile } from "../platform/inputs.ts";
import { TOKEN_KINDS, type TokenKind } from "./api/formats.ts";

export type Tokens = Readonly<Record<TokenKind, string>>;

export async function readTokens(folder: string): Promise<Tokens> {
  const tokens: Tokens = {
    claim: await readToken(tokenFile(folder, "claim")),
    publisher: await readToken(tokenFile(folder, "publisher")),
    operator: await readToken(tokenFile(folder, "operator")),
  };
  const areDistinct = new Set(Object.values(tokens)).size === TOKEN_KINDS.length;
  if (!areDistinct) throw new UsageError("Each kind needs a token of its own.");
  return tokens;
}

/** Throws unless the `Authorization` header carries a token of an allowed kind. Each comparison takes constant time. */
export function checkToken(header: string | undefined, tokens: Tokens, allowed: readonly TokenKind[]): void {
  if (allowed.some((kind) => hasBearerKey(header, tokens[kind]))) return;
  throw new Blocked("token-refused", `The controller wants its ${allowed.join(" or ")} token for this.`);
}
