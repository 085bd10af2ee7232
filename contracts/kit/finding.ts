import type { Finding } from "../../evidence-schema/verdict.ts";
import { placesInStack } from "./places.ts";

export type Failure = Extract<Finding, { result: "fail" }>;

export const HOLDS: Finding = { result: "pass" };

/**
 * A failure, which reads as "expected …, got …". `entries` are the numbers of the record entries that show the failure.
 */
export function broken(expected: string, found: string, ...entries: (number | undefined)[]): Failure {
  const places = new Set(entries.filter((entry) => entry !== undefined));
  return { result: "fail", expected, found, entries: [...places].sort((a, b) => a - b) };
}

/**
 * Holds when every part holds. Otherwise gives the first part that does not hold. A part that is given as a function is
 * evaluated only if the earlier parts hold, so that its missing observation cannot hide an earlier failure.
 */
export function all(first: Finding, ...rest: (Finding | (() => Finding))[]): Finding {
  for (const part of [first, ...rest]) {
    const finding = typeof part === "function" ? part() : part;
    if (finding.result !== "pass") return finding;
  }
  return HOLDS;
}

/**
 * For a rule about an absence: the proof that the scenario would have seen the presence. Without that proof the rule
 * cannot tell, so the rule is blocked. Put the proof after the checks that can fail.
 */
export function proof(what: string, isInRecord: boolean): Finding {
  return isInRecord ? HOLDS : notObserved(what);
}

function notObserved(what: string): Finding {
  return { result: "blocked", code: "not-observed", reason: `The record does not have ${what}.` };
}

/** Holds when `check` holds for each item. With no items there is nothing to go on, so the rule is blocked. */
export function each<T>(items: readonly T[], check: (item: T, index: number) => Finding): Finding {
  if (items.length === 0) unobserved("anything for this rule to check");
  for (const [index, item] of items.entries()) {
    const finding = check(item, index);
    if (finding.result !== "pass") return finding;
  }
  return HOLDS;
}

/** JSON with each object's members sorted. A Set or a Map is refused, since JSON would show every one as `{}`. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) => {
    if (inner instanceof Set || inner instanceof Map) throw new Error("equal takes JSON values, not a Set or a Map");
    if (typeof inner !== "object" || inner === null || Array.isArray(inner)) return inner;
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** Holds when the value equals one of the allowed values. A failure reads as "expected WHAT ALLOWED, got VALUE". */
export function equal(
  what: string,
  seen: { readonly value: unknown; readonly at: number },
  ...allowed: unknown[]
): Finding {
  const show = (value: unknown): string => clip(JSON.stringify(value) ?? "none");
  if (typeof seen?.at !== "number") throw new Error(`equal("${what}") needs a value with its place: { value, at }`);
  if (allowed.some((value) => canonical(value) === canonical(seen.value))) return HOLDS;
  return broken(`${what} ${allowed.map(show).join(" or ")}`, show(seen.value), seen.at);
}

/** Ends a rule early with this finding, so that a helper need not hand the finding up through its callers. */
export class Settled extends Error {
  constructor(readonly finding: Finding) {
    super(finding.result);
  }
}

/** Ends a rule whose observation is absent or empty. Such a rule is blocked, never vacuously true. */
export function unobserved(what: string): never {
  throw new Settled(notObserved(what));
}

/**
 * The finding for an error from a rule or a `drive`.
 * An unexpected error is a bug in the contract, and says nothing about the candidate.
 */
export function findingOf(error: unknown): Finding {
  if (error instanceof Settled) return error.finding;
  const places = error instanceof Error ? placesInStack(error.stack) : "";
  return { result: "blocked", code: "contract-error", reason: `The contract threw ${String(error)}${places}` };
}

/** Shortens a text for a message. */
export function clip(text: string, length = 120): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
