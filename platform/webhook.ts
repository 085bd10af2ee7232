/** Sends a notice to a URL that takes Slack's format. */
import { Blocked, messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { isSafeForKeys } from "../evidence-schema/ticket.ts";
import { call, gist } from "./http.ts";
import { readText } from "./inputs.ts";

export async function readWebhook(file: string): Promise<string> {
  const url = (await readText(file)).trim();
  if (/^https?:\/\/[^\s@]+$/.test(url) && URL.canParse(url) && isSafeForKeys(url)) return url;
  throw new UsageError(`${file} must hold one https URL, and nothing else.`);
}

/** The webhook's URL is a secret, so no error message names it. */
export async function callWebhook(url: string, notice: string): Promise<void> {
  const failure = (why: string): Blocked => new Blocked("webhook-failed", `The webhook took no notice: ${why}`);
  // Slack reads `<…>` as a link or a mention, even with formatting off.
  const text = notice.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const body = { text, mrkdwn: false, unfurl_links: false, unfurl_media: false };
  const reply = await call(url, { method: "POST", body, seconds: 20 }).catch((error: unknown) => {
    throw failure(messageOf(error));
  });
  if (reply.status >= 300) throw failure(gist(reply));
}
