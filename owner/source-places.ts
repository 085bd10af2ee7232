/** Leads from a place in a bundle's code back to the contract's source. The bundle itself has no map. */
import { SourceMap } from "node:module";
import { join } from "node:path";
import type { BundlePlace } from "../contracts/kit/places.ts";

/** Gives the first of these places that is in the contract's own files, as in `notes/index.ts:12`. */
export type FindSource = (places: readonly BundlePlace[]) => string | undefined;

/** Whether the bundler's name for a file is that of one in the contract's folder, and not of the kit. */
export function isOwnFile(path: string): boolean {
  return !path.startsWith("kit:") && !path.startsWith("..");
}

/** `map` is the bundler's source map for the contract in `folder`. */
export function sourceFinder(folder: string, map: string): FindSource {
  return (places) => {
    const sourceMap = new SourceMap(JSON.parse(map));
    for (const { line, column } of places) {
      const origin = sourceMap.findEntry(line - 1, column - 1);
      if (!("originalSource" in origin)) continue;
      // A source map names its files as URLs.
      const file = decodeURIComponent(origin.originalSource);
      if (isOwnFile(file)) return `${join(folder, file)}:${origin.originalLine + 1}`;
    }
    return undefined;
  };
}
