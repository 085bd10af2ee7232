import { clip } from "./finding.ts";

export interface Difference {
  /** Such as `.content.0.text`. */
  readonly path: string;
  readonly expected: string;
  readonly found: string;
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function isNullOrAbsent(value: unknown): boolean {
  return value === null || value === undefined;
}

function member(container: Record<string, unknown>, key: string): unknown {
  return Object.hasOwn(container, key) ? container[key] : undefined;
}

/** Shows both values from just before the character at which they first differ. */
function excerpts(path: string, expected: unknown, found: unknown): Difference {
  const expectedText = JSON.stringify(expected) ?? "absent";
  const foundText = JSON.stringify(found) ?? "absent";
  let common = 0;
  while (common < expectedText.length && expectedText[common] === foundText[common]) common += 1;
  const show = (text: string): string => clip(common > 40 ? `…${text.slice(common - 20)}` : text, 80);
  return { path, expected: show(expectedText), found: show(foundText) };
}

/**
 * The first place at which two JSON values differ. A null member of an object equals an absent member,
 * since a serialiser may leave nulls out. The order of members is ignored.
 */
export function difference(expected: unknown, found: unknown, path = ""): Difference | undefined {
  if (!isContainer(expected) || !isContainer(found) || Array.isArray(expected) !== Array.isArray(found)) {
    return expected === found ? undefined : excerpts(path, expected, found);
  }
  for (const key of new Set([...Object.keys(expected), ...Object.keys(found)])) {
    const expectedMember = member(expected, key);
    const foundMember = member(found, key);
    if (!Array.isArray(expected) && isNullOrAbsent(expectedMember) && isNullOrAbsent(foundMember)) continue;
    const inner = difference(expectedMember, foundMember, `${path}.${key}`);
    if (inner) return inner;
  }
  return undefined;
}
