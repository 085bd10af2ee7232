/** How long to wait before a request to GitHub is sent again. */
import type { Reply } from "../platform/http.ts";

export const MAX_TRIES = 4;

/** `retry` counts from 0. */
export function backOffMs(retry: number): number {
  return 500 * 2 ** retry;
}

/** The wait that GitHub asks for, or undefined if the reply is no rate limit. A limited request was not carried out. */
export function rateLimitWaitMs({ status, headers, body }: Reply, retry: number, now: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = headers.get("retry-after");
  if (retryAfter !== null) return (Number(retryAfter) || 1) * 1000;
  if (headers.get("x-ratelimit-remaining") === "0") {
    const resetsAt = Number(headers.get("x-ratelimit-reset")) * 1000;
    return Math.max(resetsAt - now, 0) + 1000;
  }
  const isSecondaryLimit = status === 429 || /rate limit/i.test(String(body));
  return isSecondaryLimit ? 60_000 * 2 ** retry : undefined;
}
