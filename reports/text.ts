/** A candidate writes much of what is shown. Such text must not move the cursor, recolour a line or reorder a line. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** As `plain`, for JSON, where the same escapes mean the same text. */
export function plainJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split("\n").map(plain).join("\n");
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** For a line whose end says as much as its start. */
export function clipInMiddle(text: string, length: number): string {
  const kept = Math.floor(length / 3);
  return text.length > length ? `${clip(text, length - kept)}${text.slice(-kept)}` : text;
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
export type Style = keyof typeof CODES;
export type Paint = (style: Style, text: string) => string;

export function painter(stream: { isTTY?: boolean }): Paint {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return (style, text) => (coloured ? `\u001b[${CODES[style]}m${text}\u001b[0m` : text);
}

/** Drops times and shortens ids, which would fill a line before anything that tells two entries apart. */
export function brief(json: string): string {
  return json
    .replace(/"(?:timestamp|parent_id)":"[^"]*",?/g, "")
    .replace(/\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, "$1…");
}

/** Puts a thing's name in place of its id, and shortens the scenario's nonces. */
export function withNames(text: string, names: Readonly<Record<string, string>>): string {
  return text
    .replace(/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, (id) => (names[id] ? `‹${names[id]}›` : id))
    .replace(/\b([0-9a-f]{4})[0-9a-f]{12}\b/g, "$1…");
}
