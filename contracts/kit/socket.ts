import type { Entry } from "../../evidence-schema/record.ts";
import { broken } from "./finding.ts";
import { parseFrame } from "./observed.ts";
import type { Schema } from "./schema.ts";
import { DISTURBED, type Picker, type Timeline } from "./timeline.ts";

type SocketEnd = Extract<Entry, { kind: "closed" | "broken" }>;

/** The close code of a connection that ended without a close frame. */
const CONNECTION_LOST = 1006;

/** An open WebSocket. Each wait looks at all of the socket's frames, so a frame that came early is not missed. */
export class Socket<T> {
  constructor(
    private readonly timeline: Timeline,
    private readonly label: string,
    private readonly from: number,
    private readonly schema: Schema<T>,
  ) {}

  async send(text: string): Promise<void> {
    await this.timeline.act({ kind: "send", label: this.label, text });
  }

  /** Marks the end of the observation. Rules read only sockets that were closed in this way. */
  async close(): Promise<void> {
    await this.timeline.act({ kind: "close", label: this.label });
  }

  /** The frames up to the first match. If the socket ends or falls silent before that, the scenario stops. */
  async until(what: string, matches: (frame: T) => boolean): Promise<T[]> {
    const expected = `${what} on the socket "${this.label}"`;
    const outcome = await this.timeline.expect(expected, this.from, this.upTo(matches));
    if (Array.isArray(outcome)) return outcome;
    if (outcome.kind === "broken") return this.timeline.end(broken(expected, outcome.detail, outcome.seq), DISTURBED);
    const found = `close ${outcome.code} ${outcome.reason.text}`.trim();
    return this.timeline.end(broken(expected, found, outcome.seq), { disturbed: outcome.code === CONNECTION_LOST });
  }

  /** As `until`, but the scenario goes on if no frame matches in time. A rule can then judge the absence. */
  async allow(matches: (frame: T) => boolean, ms = this.timeline.host.waitMs): Promise<T[] | undefined> {
    const outcome = await this.timeline.within(ms, this.from, this.upTo(matches));
    return Array.isArray(outcome) ? outcome : undefined;
  }

  /** From here on, the gateway reads nothing from the socket, like a client that hangs. */
  async stall(): Promise<void> {
    await this.timeline.act({ kind: "stall", label: this.label });
  }

  private upTo(matches: (frame: T) => boolean): Picker<T[] | SocketEnd> {
    const frames: T[] = [];
    return (entry) => {
      if (!("label" in entry) || entry.label !== this.label) return undefined;
      if (entry.kind === "closed" || entry.kind === "broken") return entry;
      if (entry.kind !== "frame") return undefined;
      const frame = parseFrame(this.timeline.host.validate, this.schema, entry);
      frames.push(frame);
      return matches(frame) ? frames : undefined;
    };
  }
}
