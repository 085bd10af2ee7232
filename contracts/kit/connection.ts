/** A stream or a WebSocket that a scenario has opened. */
import type { Entry } from "../../evidence-schema/record.ts";
import { asByteText } from "./bytes.ts";
import { broken, clip } from "./finding.ts";
import { type EventFields, hasData, parseFrame } from "./frames.ts";
import type { Schema } from "./schema.ts";
import { DISTURBED, type Picker, type Timeline } from "./timeline.ts";

type End = Extract<Entry, { kind: "closed" | "broken" }>;
/** `fields` are those of a Server-Sent Event. */
type Matcher<T> = (frame: T, fields: EventFields) => boolean;

const NORMAL_CLOSURE = 1000;
/** The close code of a connection that ended without a close frame. */
const CONNECTION_LOST = 1006;

/** Each wait looks at all of the connection's frames, so a frame that came early is not missed. */
abstract class Connection<T> {
  protected abstract readonly noun: string;

  constructor(
    protected readonly timeline: Timeline,
    protected readonly label: string,
    private readonly from: number,
    private readonly schema: Schema<T>,
  ) {}

  /** Marks the end of the observation. Rules read only connections that were closed in this way. */
  async close(): Promise<void> {
    await this.timeline.act({ kind: "close", label: this.label });
  }

  /** The frames up to the first match. If the connection ends or falls silent before that, the scenario stops. */
  async until(what: string, matches: Matcher<T>): Promise<T[]> {
    const expected = `${what} on the ${this.noun} "${this.label}"`;
    const { frames, end } = await this.timeline.expect(expected, this.from, this.upTo(matches));
    return end ? this.stopAt(expected, end) : frames;
  }

  /** As `until`, but the scenario goes on if no frame matches in time. A rule can then judge the absence. */
  async allow(matches: Matcher<T>, ms = this.timeline.host.waitMs): Promise<T[] | undefined> {
    const outcome = await this.timeline.within(ms, this.from, this.upTo(matches));
    return outcome && !outcome.end ? outcome.frames : undefined;
  }

  /** All frames, once the server has ended the connection properly. Any other end, or none in time, stops the scenario. */
  async untilEnd(): Promise<T[]> {
    const expected = `the end of the ${this.noun} "${this.label}"`;
    const { frames, end } = await this.timeline.expect(
      expected,
      this.from,
      this.upTo(() => false),
    );
    const isProper = end?.kind === "closed" && end.code === NORMAL_CLOSURE;
    if (end && !isProper) return this.stopAt(expected, end);
    await this.close();
    return frames;
  }

  /** From here on, the gateway reads nothing from the connection, like a client that hangs. */
  async stall(): Promise<void> {
    await this.timeline.act({ kind: "stall", label: this.label });
  }

  protected abstract describeClose(code: number, reason: string): string;

  private stopAt(expected: string, end: End): Promise<never> {
    if (end.kind === "broken") return this.timeline.end(broken(expected, end.detail, end.seq), DISTURBED);
    const found = this.describeClose(end.code, end.reason.text);
    return this.timeline.end(broken(expected, found, end.seq), { disturbed: end.code === CONNECTION_LOST });
  }

  private upTo(matches: Matcher<T>): Picker<{ frames: T[]; end?: End }> {
    const frames: T[] = [];
    return (entry) => {
      if (!("label" in entry) || entry.label !== this.label) return undefined;
      if (entry.kind === "closed" || entry.kind === "broken") return { frames, end: entry };
      if (entry.kind !== "frame" || !hasData(entry)) return undefined;
      const { value, event, id } = parseFrame(this.timeline.host.validate, this.schema, entry);
      frames.push(value);
      return matches(value, { event, id }) ? { frames } : undefined;
    };
  }
}

export class Socket<T> extends Connection<T> {
  protected readonly noun = "socket";

  /** Text goes as a text frame, and bytes go as a binary frame. */
  async send(data: string | Uint8Array): Promise<void> {
    const frame = typeof data === "string" ? { text: data } : { text: asByteText(data), binary: true as const };
    await this.timeline.act({ kind: "send", label: this.label, ...frame });
  }

  protected describeClose(code: number, reason: string): string {
    return `close ${code} ${reason}`.trim();
  }
}

export class Stream<T> extends Connection<T> {
  protected readonly noun = "stream";

  protected describeClose(code: number, unfinished: string): string {
    const end = code === CONNECTION_LOST ? "a lost connection" : "the end of the stream";
    return unfinished === "" ? end : `${end}, after the unfinished frame ${clip(unfinished)}`;
  }
}
