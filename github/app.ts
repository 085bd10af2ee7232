/** The publisher's GitHub App: what it may do, and how it is registered. */
import * as z from "zod";
import { Blocked, messageOf, orBlock } from "../evidence-schema/blocked.ts";
import { call, gist } from "../platform/http.ts";
import { HEADERS } from "./client.ts";

/** assay writes no commit status. But a ruleset can name an App as a check's source only if the App may write those. */
export const APP_PERMISSIONS = {
  checks: "write",
  contents: "read",
  metadata: "read",
  pull_requests: "read",
  statuses: "write",
} as const;

/** `repositoryUrl` is also where GitHub leads the owner afterwards, with a code in the address. */
export function appManifest(name: string, repositoryUrl: string): object {
  return {
    name,
    url: repositoryUrl,
    redirect_url: repositoryUrl,
    public: false,
    hook_attributes: { url: repositoryUrl, active: false },
    default_permissions: APP_PERMISSIONS,
    default_events: [],
  };
}

const Registered = z.object({ id: z.int(), pem: z.string() });

/** The code works once, for an hour. */
export async function registerApp(api: string, code: string): Promise<z.infer<typeof Registered>> {
  const failure = (why: string): Blocked => new Blocked("github-failed", `GitHub did not take the App's code: ${why}`);
  const url = `${api}/app-manifests/${encodeURIComponent(code)}/conversions`;
  const reply = await call(url, { method: "POST", headers: HEADERS }).catch((error: unknown) => {
    throw failure(messageOf(error));
  });
  if (reply.status !== 201) throw failure(gist(reply));
  return orBlock("github-failed", "GitHub's answer is malformed", () =>
    Registered.parse(JSON.parse(String(reply.body))),
  );
}
