/** What `JSON.parse` takes without a word, and other readers do not. */

/** Far above any real reply, and far below what a recursive reader can bear. */
const MAX_DEPTH = 256;

/** Infinite if it is nested too deep. */
function keysIn(value: unknown, depth: number): number {
  if (typeof value !== "object" || value === null) return 0;
  if (depth > MAX_DEPTH) return Infinity;
  const members = Object.values(value);
  let keys = Array.isArray(value) ? 0 : members.length;
  for (const member of members) keys += keysIn(member, depth + 1);
  return keys;
}

function isEscaped(text: string, at: number): boolean {
  let from = at;
  while (text[from - 1] === "\\") from -= 1;
  return (at - from) % 2 === 1;
}

/** In valid JSON, a key is a string that a colon follows. */
function keysWritten(text: string): number {
  let keys = 0;
  for (let at = text.indexOf('"'); at >= 0; at = text.indexOf('"', at)) {
    do at = text.indexOf('"', at + 1);
    while (isEscaped(text, at));
    do at += 1;
    while (text.charCodeAt(at) <= 32);
    if (text[at] === ":") keys += 1;
  }
  return keys;
}

/** `value` is what `text` was parsed to. With a key twice, a rule could be shown one value and a client the other. */
export function flawIn(text: string, value: unknown): string | undefined {
  const keys = keysIn(value, 1);
  if (keys === Infinity) return `JSON that is nested over ${MAX_DEPTH} deep`;
  return keys < keysWritten(text) ? "JSON that has a key twice" : undefined;
}
