/** Reads a frame: a socket's message, a line of NDJSON, or a Server-Sent Event. */
import type { Entry } from "../../evidence-schema/record.ts";
import { broken, Settled } from "./finding.ts";
import { BYTES, parse, type Schema, type Validate } from "./schema.ts";

export type Frame = Extract<Entry, { kind: "frame" }>;

/** The fields of a Server-Sent Event beside its data. Each is absent if the event has no such line. */
export interface EventFields {
  readonly event?: string;
  readonly id?: string;
}

/** A frame's value, and the number of its entry. */
export interface SeenFrame<T> extends EventFields {
  readonly value: T;
  readonly at: number;
}

const BYTE_ORDER_MARK = /^\uFEFF/;

/** The values of the lines with this field's name, in the text of one Server-Sent Event. */
export function valuesIn(event: string, field: string): string[] {
  const lines = event.replace(BYTE_ORDER_MARK, "").split("\n");
  const named = lines.filter((line) => line === field || line.startsWith(`${field}:`));
  return named.map((line) => line.slice(field.length).replace(/^: ?/, ""));
}

/** False for a Server-Sent Event with no data, such as a comment that keeps the connection alive. A client sees none of those. */
export function hasData({ sse, data }: Frame): boolean {
  return !sse || valuesIn(data.text, "data").length > 0;
}

export function parseFrame<T>(
  validate: Validate,
  schema: Schema<T>,
  { data, binary, sse, seq: at }: Frame,
): SeenFrame<T> {
  const takesBytes = schema.definition === BYTES.definition;
  if (binary && !takesBytes) throw new Settled(broken(`a ${schema.name} as text`, "a binary frame", at));
  if (!sse) return { value: parse(validate, schema, data, at), at };
  const value = parse(validate, schema, { ...data, text: valuesIn(data.text, "data").join("\n") }, at);
  return { value, at, event: valuesIn(data.text, "event").at(-1), id: valuesIn(data.text, "id").at(-1) };
}
