/** A site of fixed pages. */
import { hasBearerKey } from "../../evidence-schema/keys.ts";
import type { Site } from "../../evidence-schema/provider.ts";
import type { SiteServer } from "./site-server.ts";

const PLAIN_TEXT = { "content-type": "text/plain" };

export function pageServer({ token, pages }: Site): SiteServer {
  return {
    token,
    answer({ path, headers }) {
      if (token && !hasBearerKey(headers.authorization, token)) return { status: 401, headers: PLAIN_TEXT };
      if (!Object.hasOwn(pages, path)) return { status: 404, headers: PLAIN_TEXT };
      return { status: 200, headers: PLAIN_TEXT, body: Buffer.from(pages[path] ?? "", "base64") };
    },
  };
}
