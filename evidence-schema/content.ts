/**
 * Evidence holds no key. A scenario writes placeholders such as `{{session-key}}`, the gateway fills them in,
 * and whoever records redacts the values again.
 */
import { isUtf8 } from "node:buffer";
import * as z from "zod";

export const Content = z.object({
  text: z.string(),
  /** Set when the bytes are not UTF-8. Each character of `text` is then one byte. */
  latin1: z.literal(true).optional(),
  /** Where in `text` a value was redacted. A placeholder that the candidate merely wrote out has no note here. */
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

/** Matches any of the texts. The longest comes first, since one value may begin with another. */
function anyOf(texts: readonly string[]): RegExp {
  if (texts.length === 0) return /(?!)/g;
  const longestFirst = texts.toSorted((a, b) => b.length - a.length);
  const escaped = longestFirst.map((text) => text.replace(/[^\w]/g, "\\$&"));
  return new RegExp(escaped.join("|"), "g");
}

/** Gives a function that replaces each of these values with its placeholder, and notes where it did so. */
export function redactor(...valueSets: Values[]): Redact {
  const nameByValue = new Map<string, string>();
  for (const [name, value] of valueSets.flatMap((values) => Object.entries(values))) {
    if (value) nameByValue.set(value, name);
  }
  const anyValue = anyOf([...nameByValue.keys()]);

  return (bytes) => {
    const isText = typeof bytes === "string" || isUtf8(bytes);
    const cuts: { name: string; at: number }[] = [];
    // How much longer the text has become through the placeholders so far.
    let growth = 0;
    const text = bytes.toString(isText ? "utf8" : "latin1").replace(anyValue, (value: string, offset: number) => {
      const name = nameByValue.get(value) as string;
      const placeholder = `{{${name}}}`;
      cuts.push({ name, at: offset + growth });
      growth += placeholder.length - value.length;
      return placeholder;
    });
    const content: Content = { text };
    if (!isText) content.latin1 = true;
    if (cuts.length > 0) content.cuts = cuts;
    return content;
  };
}
