import type { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { broken, clip, each, Settled, unobserved } from "./finding.ts";
import { MAX_INFLATED_BYTES, type Observations } from "./program.ts";
import { parse, type Schema, type Validate } from "./schema.ts";

/** A value, and the sequence number of the record entry that shows it. */
export interface Seen<T> {
  readonly value: T;
  readonly at: number;
}

type Frame = Extract<Entry, { kind: "frame" }>;

export function parseFrame<T>(validate: Validate, schema: Schema<T>, frame: Frame): T {
  if (frame.binary) throw new Settled(broken(`a ${schema.name} as text`, "a binary frame", frame.seq));
  return parse(validate, schema, frame.data, frame.seq);
}

/**
 * What a rule reads: one scenario's entries and model calls. A scenario can be cut short at any point,
 * so an observation that is not whole blocks the rule, and cannot fail it.
 */
export class Observed {
  readonly entries: readonly Entry[];
  private inflated = 0;

  constructor(private readonly observations: Observations) {
    this.entries = observations.entries;
  }

  /** The entries of one kind under one label. */
  labelled<Kind extends Entry["kind"]>(kind: Kind, label: string): Extract<Entry, { kind: Kind }>[] {
    return this.entries.filter(
      (entry): entry is Extract<Entry, { kind: Kind }> =>
        entry.kind === kind && "label" in entry && entry.label === label,
    );
  }

  /** The bodies of the successful replies under this label. There is at least one. */
  bodies<T>(label: string, schema: Schema<T>): Seen<T>[] {
    const replies = this.labelled("reply", label);
    if (replies.length === 0 || replies.some(({ status }) => status >= 300)) unobserved(`an answer to "${label}"`);
    return replies.map(({ body, seq }) => ({ value: parse(this.observations.validate, schema, body, seq), at: seq }));
  }

  /** The last reply under this label, whatever its status. */
  reply(label: string): Extract<Entry, { kind: "reply" }> {
    return this.labelled("reply", label).at(-1) ?? unobserved(`an answer to "${label}"`);
  }

  /** Its status. Null if the scenario went on to its end without getting one. */
  status(label: string): Seen<number | null> {
    const asked = this.labelled("request", label).at(-1);
    if (asked && this.labelled("reply", label).length === 0 && this.labelled("end", "end").length > 0)
      return { value: null, at: asked.seq };
    return { value: this.reply(label).status, at: this.reply(label).seq };
  }

  /** Its body, which fails the rule unless the status is one of success. */
  body<T>(label: string, schema: Schema<T>): Seen<T> {
    const { status, body, seq } = this.reply(label);
    if (status >= 300) throw new Settled(broken(`an answer to "${label}"`, `${status} ${clip(body.text)}`, seq));
    return { value: parse(this.observations.validate, schema, body, seq), at: seq };
  }

  /** What the last `read`, `knock` or `client` under this label found. Null is no such file. What could not be read blocks the rule. */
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

  /** A model call's request. One that breaks the schema fails the rule. */
  request<T>({ value, at }: Seen<ModelCall>, schema: Schema<T>): Seen<T> {
    return { value: parse(this.observations.validate, schema, value.request, at), at };
  }

  /** From the sites' witness. */
  visits(): Seen<Visit>[] {
    return this.entries.flatMap((entry) =>
      entry.kind === "visit"
        ? [{ value: this.observations.visits[entry.visit] ?? unobserved("the sites' witness"), at: entry.seq }]
        : [],
    );
  }

  /** Undoes raw deflate. What is damaged, or takes one rule past the limit, fails that rule at the entry `at`. */
  inflate(bytes: string, at?: number): string {
    try {
      const text = this.observations.inflate(bytes);
      this.inflated += text.length;
      if (this.inflated > MAX_INFLATED_BYTES) throw new Error("more than that");
      return text;
    } catch (error) {
      throw new Settled(broken("compressed data that unpacks to at most 64 MiB", (error as Error).message, at));
    }
  }

  /** The frames of a socket that the scenario watched to its end. */
  frames<T>(label: string, schema: Schema<T>): Seen<T>[] {
    return this.watched(label).map((frame) => this.parsed(frame, schema));
  }

  /** As `each` over `frames`, but no frame is kept once it is checked. That is quicker for a long stream. */
  eachFrame<T>(label: string, schema: Schema<T>, check: (frame: Seen<T>, index: number) => Finding): Finding {
    return each(this.watched(label), (frame, index) => check(this.parsed(frame, schema), index));
  }

  /** From the witness: this scenario's model calls, and any that belong to no scenario. */
  modelCalls(): Seen<ModelCall>[] {
    return this.entries.flatMap((entry) => {
      if (entry.kind !== "model-call") return [];
      return [{ value: this.observations.calls[entry.call] ?? unobserved("the witness"), at: entry.seq }];
    });
  }

  private watched(label: string): Frame[] {
    if (this.labelled("close", label).length === 0) unobserved(`all of the socket "${label}"`);
    return this.labelled("frame", label);
  }

  private parsed<T>(frame: Frame, schema: Schema<T>): Seen<T> {
    return { value: parseFrame(this.observations.validate, schema, frame), at: frame.seq };
  }
}
