/**
 * Evidence holds no key. A scenario writes placeholders such as `{{session-key}}`, the gateway fills them in,
 * and whoever records cuts the values out again.
 */
import { isUtf8 } from "node:buffer";
import * as z from "zod";

export const Content = z.object({
  text: z.string(),
  /** Set when the bytes are not UTF-8. Each character of `text` is then one byte. */
  latin1: z.literal(true).optional(),
  /** Where in `text` a value was cut. A placeholder that the candidate merely wrote out has no note here. */
  cuts: z.array(z.object({ name: z.string(), at: z.int().nonnegative() })).optional(),
});
export type Content = z.infer<typeof Content>;

/** Placeholder names and their values in this run. */
export type Values = Readonly<Record<string, string>>;

export function fill(text: string, values: Values): string {
  return text.replace(/\{\{([a-z-]+)\}\}/g, (placeholder, name: string) =>
    Object.hasOwn(values, name) ? (values[name] as string) : placeholder,
  );
}

export function fillAll(texts: Readonly<Record<string, string>>, values: Values): Record<string, string> {
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, fill(text, values)]));
}

export type Redact = (bytes: Buffer | string) => Content;

export function redactor(...values: Values[]): Redact {
  const names = new Map(
    values.flatMap((each) => Object.entries(each)).flatMap(([name, value]) => (value ? [[value, name] as const] : [])),
  );
  const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
  const anyValue = new RegExp(longestFirst.map((value) => value.replace(/[^\w]/g, "\\$&")).join("|") || "(?!)", "g");

  return (bytes) => {
    const readable = typeof bytes === "string" || isUtf8(bytes);
    const cuts: { name: string; at: number }[] = [];
    let growth = 0;
    const text = bytes.toString(readable ? "utf8" : "latin1").replace(anyValue, (value: string, offset: number) => {
      const name = names.get(value) as string;
      const placeholder = `{{${name}}}`;
      cuts.push({ name, at: offset + growth });
      growth += placeholder.length - value.length;
      return placeholder;
    });
    return readable && cuts.length === 0
      ? { text }
      : { text, ...(!readable && { latin1: true }), ...(cuts.length > 0 && { cuts }) };
  };
}
