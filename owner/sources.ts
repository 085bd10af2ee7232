/** Finds places in a contract's source files. A place is a file and a line, as in `index.ts:12`. */
import { SourceMap } from "node:module";
import { type TransformOptions, transformSync } from "esbuild";

/** The text of the contract's own files, by the names that a message shows. The entry file comes first. */
export type Sources = ReadonlyMap<string, string>;

/** A file, compiled so that the names to look for stand out from strings and comments. */
export interface Marked {
  readonly source: string;
  readonly code: string;
  /** The place in the source of the character at this offset in `code`. */
  placeOf(offset: number): string;
}

/** `marking` has the compiler's options that rename what is looked for. */
export function compileMarked(sources: Sources, marking: TransformOptions): Marked[] {
  return [...sources].map(([file, source]) => {
    const { code, map } = transformSync(source, { ...marking, loader: "ts", sourcemap: true, legalComments: "none" });
    const placeOf = (offset: number): string => {
      const lines = code.slice(0, offset).split("\n");
      const column = lines.at(-1)?.length ?? 0;
      const origin = new SourceMap(JSON.parse(map)).findEntry(lines.length - 1, column);
      return "originalLine" in origin ? `${file}:${origin.originalLine + 1}` : file;
    };
    return { source, code, placeOf };
  });
}

export function entryFile(sources: Sources): string {
  return [...sources.keys()][0] ?? "";
}

/** The places of the lines that `matches` accepts. */
export function linesWhere(sources: Sources, matches: (line: string) => boolean): string[] {
  return [...sources].flatMap(([file, text]) =>
    text.split("\n").flatMap((line, index) => (matches(line) ? `${file}:${index + 1}` : [])),
  );
}
