import type { ModelCall } from "../../evidence-schema/provider.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import { broken, Settled, unobserved } from "./finding.ts";
import type { Observations } from "./program.ts";
import { parse, type Schema, type Validate } from "./schema.ts";

/** A value, and the sequence number of the record entry that shows it. */
export interface Seen<T> {
  readonly value: T;
  readonly at: number;
}

export function parseFrame<T>(validate: Validate, schema: Schema<T>, frame: Extract<Entry, { kind: "frame" }>): T {
  if (frame.binary) throw new Settled(broken(`a ${schema.name} as text`, "a binary frame", frame.seq));
  return parse(validate, schema, frame.data, frame.seq);
}

/**
 * What a rule reads: one scenario's entries and model calls. A scenario can be cut short at any point,
 * so an observation that is not whole blocks the rule, and cannot fail it.
 */
export class Observed {
  readonly entries: readonly Entry[];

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

  /** The frames of a socket that the scenario watched to its end. */
  frames<T>(label: string, schema: Schema<T>): Seen<T>[] {
    if (this.labelled("close", label).length === 0) unobserved(`all of the socket "${label}"`);
    const { validate } = this.observations;
    return this.labelled("frame", label).map((frame) => ({
      value: parseFrame(validate, schema, frame),
      at: frame.seq,
    }));
  }

  /** From the witness: this scenario's model calls, and any that belong to no scenario. */
  modelCalls(): Seen<ModelCall>[] {
    return this.entries.flatMap((entry) => {
      if (entry.kind !== "model-call") return [];
      return [{ value: this.observations.calls[entry.call] ?? unobserved("the witness"), at: entry.seq }];
    });
  }
}
