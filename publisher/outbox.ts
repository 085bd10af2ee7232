/** Notices wait in the publisher's memory until the webhook has taken them. */
import type { Cause } from "../evidence-schema/blocked.ts";
import type { RoundContext } from "./dependencies.ts";
import { type Memory, REMEMBERED } from "./memory.ts";
import { diskNotice, expiryNotice, gapNotice, gitHubNotice, haltNotice, silenceNotice } from "./notices.ts";
import type { Snapshot } from "./reader.ts";

const EXPIRY_WARNING_MS = 14 * 86_400_000;
const GAP_NEWS_MS = 7 * 86_400_000;
/** A restart or an upgrade of the service takes less. */
const SILENCE_MS = 600_000;

/** Only the first notice with each key is queued. */
export function queueNotice(memory: Memory, key: string, text: string): void {
  if (memory.told.includes(key)) return;
  memory.told = [...memory.told.slice(-REMEMBERED), key];
  memory.outbox = [...memory.outbox.slice(-REMEMBERED), text];
}

/** One notice when the controller has been silent for long, and one when it answers again. */
function queueSilence(memory: Memory, silence: Cause | undefined, now: number): void {
  if (silence) memory.silentSince ??= now;
  if (memory.silentSince === null) return;
  const since = memory.silentSince;
  const key = `silence ${since}`;
  if (silence && now - since >= SILENCE_MS) queueNotice(memory, key, silenceNotice(since, silence));
  if (silence) return;
  if (memory.told.includes(key)) queueNotice(memory, `${key} over`, "assay: the controller answers again.");
  memory.silentSince = null;
}

/** `readFailures` say why there is no snapshot, if there is none. */
export function queueWarnings(
  { memory, approval, round, calendar }: RoundContext,
  snapshot: Snapshot | undefined,
  readFailures: readonly Cause[],
  now: number,
): void {
  const today = calendar.dayOf(now);
  const { digest, predicate } = approval.current;
  const expiresSoon = Date.parse(predicate.notAfter) - now < EXPIRY_WARNING_MS;
  if (expiresSoon) queueNotice(memory, `expiry ${digest}`, expiryNotice(predicate));
  const disk = snapshot?.controller.disk;
  if (disk?.low) queueNotice(memory, `disk ${today}`, diskNotice(disk.free));
  const refusal = round.troubles.find(({ code }) => code === "github-failed");
  if (refusal) queueNotice(memory, `github ${today}`, gitHubNotice(refusal));

  const [failure] = readFailures;
  const isSilent = failure?.code === "controller-unreachable";
  queueSilence(memory, isSilent ? failure : undefined, now);
  if (failure && !isSilent && failure !== refusal) queueNotice(memory, `${failure.code} ${today}`, haltNotice(failure));
  const newGaps = snapshot?.gaps.filter(({ at }) => now - Date.parse(at) < GAP_NEWS_MS) ?? [];
  for (const gap of newGaps) queueNotice(memory, `gap ${gap.at}`, gapNotice(gap));
}

export async function sendNotices({ memory, notify, round }: RoundContext): Promise<void> {
  for (const text of [...memory.outbox]) {
    await notify(text);
    memory.outbox.shift();
    round.notices.push(text);
  }
}
