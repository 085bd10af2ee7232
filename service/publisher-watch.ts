/** Knows when the publisher last called, and tells of its silence. A publisher that is down cannot do that itself. */
import type { Cause } from "../evidence-schema/blocked.ts";
import { callWebhook } from "../platform/webhook.ts";
import type { Heartbeat, Status } from "./api/formats.ts";
import type { Settings } from "./settings.ts";

/** Longer than a restart of the publisher, or one of its rounds. */
const SILENCE_MS = 900_000;

export class PublisherWatch {
  last: Status["publisher"] = null;
  private readonly startedAt = new Date().toISOString();
  private hasTold = false;

  constructor(private readonly settings: Pick<Settings, "webhook" | "say">) {}

  hear(heartbeat: Heartbeat): void {
    this.last = { ...heartbeat, at: new Date().toISOString() };
  }

  get silence(): Cause | undefined {
    const since = this.last?.at ?? this.startedAt;
    if (Date.now() - Date.parse(since) < SILENCE_MS) return undefined;
    return { code: "publisher-silent", reason: `No publisher has called since ${since}, so no result is posted.` };
  }

  /** The silence, or else what the publisher says that it could not do. */
  get trouble(): Cause | undefined {
    const said = this.last?.trouble;
    return (
      this.silence ??
      (said ? { code: this.last?.code ?? "publisher-silent", reason: `The publisher says: ${said}` } : undefined)
    );
  }

  /** Tells once that a silence has begun, and once that it has ended. */
  async tellOfSilence(): Promise<void> {
    const { silence } = this;
    const isSilent = silence !== undefined;
    if (isSilent === this.hasTold) return;
    const text = silence?.reason ?? "The publisher calls again.";
    if (this.settings.webhook) await callWebhook(this.settings.webhook, `assay: ${text}`);
    this.settings.say(text);
    this.hasTold = isSilent;
  }
}
