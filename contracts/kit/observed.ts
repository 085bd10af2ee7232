import type { Content } from "../../evidence-schema/content.ts";
import type { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { broken, clip, each, Settled, unobserved } from "./finding.ts";
import { type Frame, hasData, parseFrame, type SeenFrame } from "./frames.ts";
import { headersOf } from "./headers.ts";
import { type ModelRequest, readModelRequest } from "./model-request.ts";
import { MAX_INFLATED_BYTES, type Observations } from "./program.ts";
import { parse, type Schema } from "./schema.ts";

/** A value, and the sequence number of the record entry that shows the value. */
export interface Seen<T> {
  readonly value: T;
  readonly at: number;
}

/**
 * What a rule reads: one scenario's entries and model calls. A scenario can be cut short at any point,
 * so an incomplete observation blocks the rule, and never fails the rule.
 */
export class Observed {
  readonly entries: readonly Entry[];
  /** The labels that the rule has asked for, in order. They explain a missing observation. */
  readonly askedLabels: string[] = [];
  private inflatedBytes = 0;

  constructor(private readonly observations: Observations) {
    this.entries = observations.entries;
  }

  /** The entries of one kind under one label. */
  labelled<Kind extends Entry["kind"]>(kind: Kind, label: string): Extract<Entry, { kind: Kind }>[] {
    this.askedLabels.push(label);
    return this.entries.filter(
      (entry): entry is Extract<Entry, { kind: Kind }> =>
        entry.kind === kind && "label" in entry && entry.label === label,
    );
  }

  /**
   * The bodies of the replies under this label. The rule is blocked if there is no reply, or if any reply is an error.
   */
  bodies<T>(label: string, schema: Schema<T>): Seen<T>[] {
    const replies = this.labelled("reply", label);
    if (replies.length === 0 || replies.some(({ status }) => status >= 300)) unobserved(`an answer to "${label}"`);
    return replies.map(({ body, seq }) => ({ value: parse(this.observations.validate, schema, body, seq), at: seq }));
  }

  /** The last reply under this label, whatever its status. */
  reply(label: string): Extract<Entry, { kind: "reply" }> {
    return this.labelled("reply", label).at(-1) ?? unobserved(`an answer to "${label}"`);
  }

  /**
   * The status of the last reply under this label, or of the head of its socket or stream.
   * Null if the scenario went on to its end without getting a reply.
   */
  status(label: string): Seen<number | null> {
    const asked = this.labelled("request", label).at(-1);
    const isAnswered = this.labelled("reply", label).length > 0;
    const hasEnded = this.labelled("end", "end").length > 0;
    if (asked && !isAnswered && hasEnded) return { value: null, at: asked.seq };
    const { status = null, seq } = this.head(label);
    return { value: status, at: seq };
  }

  /** A header of the reply that `status` reads. Null if the reply has no such header. */
  header(label: string, name: string): Seen<string | null> {
    const head = this.head(label);
    return { value: headersOf(head).get(name), at: head.seq };
  }

  /** The body of the last reply under this label. A status of 300 or more fails the rule. */
  body<T>(label: string, schema: Schema<T>): Seen<T> {
    const { status, body, seq } = this.reply(label);
    if (status >= 300) throw new Settled(broken(`an answer to "${label}"`, `${status} ${clip(body.text)}`, seq));
    return { value: parse(this.observations.validate, schema, body, seq), at: seq };
  }

  /**
   * What the last `read`, `knock` or `client` under this label found. Null means that there was no such file.
   * A failed reading blocks the rule.
   */
  found(label: string): Seen<string | null> {
    // A script or a site may have the same label, and its outcome would read as no such file.
    const readings = [
      ...this.labelled("read", label),
      ...this.labelled("knock", label),
      ...this.labelled("client", label),
    ];
    const steps = new Set(readings.map(({ step }) => step));
    const done = this.labelled("done", label).findLast(({ step }) => steps.has(step));
    if (!done) unobserved(`the reading "${label}"`);
    if (done.outcome === "unavailable") unobserved(`the reading "${label}", which could not be made`);
    return { value: done.found?.text ?? null, at: done.seq };
  }

  /** A model call's request, in one form for all three model APIs. A malformed request fails the rule. */
  modelRequest({ value, at }: Seen<ModelCall>): Seen<ModelRequest> {
    return { value: readModelRequest(this.observations.validate, value, at), at };
  }

  /** A model call's request as it was sent. A request that breaks the schema fails the rule. */
  request<T>({ value, at }: Seen<ModelCall>, schema: Schema<T>): Seen<T> {
    return { value: parse(this.observations.validate, schema, value.request, at), at };
  }

  /** From the sites' witness: the requests that this scenario's sites and peers received, or only the one with this label. */
  visits(label?: string): Seen<Visit>[] {
    const all = this.entries.flatMap((entry) =>
      entry.kind === "visit"
        ? [{ value: this.observations.visits[entry.visit] ?? unobserved("the sites' witness"), at: entry.seq }]
        : [],
    );
    if (label === undefined) return all;
    const cues = [...this.labelled("peer", label), ...this.labelled("site", label)].map(({ cue }) => cue);
    if (cues.length === 0) unobserved(`the peer "${label}"`);
    return all.filter(({ value }) => cues.includes(value.cue));
  }

  /** Reads what the server sent, such as a visit's body. Anything that breaks the schema fails the rule at the entry `at`. */
  parse<T>(content: Content | string | undefined, schema: Schema<T>, at: number): Seen<T> {
    const sent = typeof content === "object" ? content : { text: content ?? "" };
    return { value: parse(this.observations.validate, schema, sent, at), at };
  }

  /** Undoes raw deflate. Damaged data, or more than 64 MiB in one rule, fails the rule at the entry `at`. */
  inflate(bytes: string, at?: number): string {
    try {
      const text = this.observations.inflate(bytes);
      this.inflatedBytes += text.length;
      if (this.inflatedBytes > MAX_INFLATED_BYTES) throw new Error("more than that");
      return text;
    } catch (error) {
      throw new Settled(broken("compressed data that unpacks to at most 64 MiB", (error as Error).message, at));
    }
  }

  /** The frames of a socket or a stream that the scenario watched to its end. */
  frames<T>(label: string, schema: Schema<T>): SeenFrame<T>[] {
    return this.watched(label).map((frame) => this.parsed(frame, schema));
  }

  /** As `each` over `frames`, but no frame is kept after its check, which is quicker for a long stream. */
  eachFrame<T>(label: string, schema: Schema<T>, check: (frame: SeenFrame<T>, index: number) => Finding): Finding {
    return each(this.watched(label), (frame, index) => check(this.parsed(frame, schema), index));
  }

  /** From the witness: this scenario's model calls, and any calls that belong to no scenario. */
  modelCalls(): Seen<ModelCall>[] {
    return this.entries.flatMap((entry) => {
      if (entry.kind !== "model-call") return [];
      return [{ value: this.observations.calls[entry.call] ?? unobserved("the witness"), at: entry.seq }];
    });
  }

  private head(label: string): Extract<Entry, { kind: "reply" | "opened" }> {
    const heads = [...this.labelled("opened", label), ...this.labelled("reply", label)];
    return heads.at(-1) ?? unobserved(`an answer to "${label}"`);
  }

  private watched(label: string): Frame[] {
    const noun = this.labelled("stream", label).length > 0 ? "stream" : "socket";
    if (this.labelled("close", label).length === 0) unobserved(`all of the ${noun} "${label}"`);
    return this.labelled("frame", label).filter(hasData);
  }

  private parsed<T>(frame: Frame, schema: Schema<T>): SeenFrame<T> {
    return parseFrame(this.observations.validate, schema, frame);
  }
}
