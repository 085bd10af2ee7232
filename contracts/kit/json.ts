/** Finds flaws that `JSON.parse` accepts in silence, and that other JSON parsers refuse or read differently. */

/** Far above any real reply, and far below what a recursive reader can bear. */
const MAX_DEPTH = 256;
/** The highest character code of the white space that JSON allows. */
const SPACE = 32;

/** Counts the keys of all objects in a value. Gives infinity if the value is nested too deep. */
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

/** The offset of the quote that ends the string which begins at `start`. */
function endOfString(text: string, start: number): number {
  let end = text.indexOf('"', start + 1);
  while (isEscaped(text, end)) end = text.indexOf('"', end + 1);
  return end;
}

/** Counts the keys in valid JSON text. A key is a string that a colon follows. */
function keysWritten(text: string): number {
  let keys = 0;
  let start = text.indexOf('"');
  while (start >= 0) {
    let next = endOfString(text, start) + 1;
    while (text.charCodeAt(next) <= SPACE) next += 1;
    if (text[next] === ":") keys += 1;
    start = text.indexOf('"', next);
  }
  return keys;
}

/**
 * `value` is what `text` was parsed to.
 * If an object has a key twice, a rule could see one value and a real client the other.
 */
export function flawIn(text: string, value: unknown): string | undefined {
  const keys = keysIn(value, 1);
  if (keys === Infinity) return `JSON that is nested over ${MAX_DEPTH} deep`;
  return keys < keysWritten(text) ? "JSON that has a key twice" : undefined;
}
