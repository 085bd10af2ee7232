/** Notices wait in the publisher's memory until the webhook has taken them. */
import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import { call, gist } from "../platform/http.ts";
import { dayOf } from "../service/api/calendar.ts";
import type { RoundContext } from "./dependencies.ts";
import { type Memory, REMEMBERED } from "./memory.ts";
import { diskNotice, expiryNotice, gitHubNotice } from "./notices.ts";
import type { Snapshot } from "./reader.ts";

const EXPIRY_WARNING_MS = 14 * 86_400_000;

/** Only the first notice with each key is queued. */
export function queueNotice(memory: Memory, key: string, text: string): void {
  if (memory.told.includes(key)) return;
  memory.told = [...memory.told.slice(-REMEMBERED), key];
  memory.outbox = [...memory.outbox.slice(-REMEMBERED), text];
}

export function queueWarnings(
  { memory, approval, round }: RoundContext,
  snapshot: Snapshot | undefined,
  now: number,
): void {
  const { digest, predicate } = approval.current;
  const expiresSoon = Date.parse(predicate.notAfter) - now < EXPIRY_WARNING_MS;
  if (expiresSoon) queueNotice(memory, `expiry ${digest}`, expiryNotice(predicate));
  const disk = snapshot?.controller.disk;
  if (disk?.low) queueNotice(memory, `disk ${dayOf(now)}`, diskNotice(disk.free));
  const refusal = round.troubles.find(({ code }) => code === "github-failed");
  if (refusal) queueNotice(memory, `github ${dayOf(now)}`, gitHubNotice(refusal));
}

export async function sendNotices({ memory, notify, round }: RoundContext): Promise<void> {
  for (const text of [...memory.outbox]) {
    await notify(text);
    memory.outbox.shift();
    round.notices.push(text);
  }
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
