/**
 * Places in a bundle's code, as a reason shows them: ` (at bundle.js:12:3, bundle.js:40:9)`, with the innermost call first.
 * A bundle knows nothing of its source files. A command that has the contract's folder puts the source's line there.
 */

/** The name under which a bundle's code runs. */
export const BUNDLE_FILE = "bundle.js";

const PLACE = /\bbundle\.js:(\d+):(\d+)/g;
const PLACES = / \(at bundle\.js:\d+:\d+(?:, bundle\.js:\d+:\d+)*\)/g;

/** Both count from 1. */
export interface BundlePlace {
  readonly line: number;
  readonly column: number;
}

/** The places of the calls in a stack trace, to follow a message. Empty if no call is in the bundle. */
export function placesInStack(stack: string | undefined): string {
  const calls = (stack ?? "").split("\n").filter((line) => line.startsWith("    at "));
  const places = calls.flatMap((call) => call.match(PLACE) ?? []);
  return places.length > 0 ? ` (at ${places.join(", ")})` : "";
}

export function bundlePlacesIn(text: string): BundlePlace[] {
  return [...text.matchAll(PLACE)].map(([, line, column]) => ({ line: Number(line), column: Number(column) }));
}

/** Replaces each list of places with what `name` gives for the list. A list that gets no name stays. */
export function renamePlaces(text: string, name: (places: BundlePlace[]) => string | undefined): string {
  return text.replace(PLACES, (list) => {
    const named = name(bundlePlacesIn(list));
    return named ? ` (at ${named})` : list;
  });
}
