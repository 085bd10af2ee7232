/** The server's log: its end, the passages that a search finds, or all of it. */
import { button, lines, make } from "./dom.ts";
import type { Search } from "./scenarios.ts";

const LINES_SHOWN = 2000;
const LINES_AROUND_A_MATCH = 20;

export class Log {
  readonly element = make("details", "log");
  private readonly lines: string[];

  constructor(text: string) {
    this.lines = (text || "The log is empty.").split("\n");
  }

  /** Gives the number of lines that match. */
  show(search: Search): number {
    const matches = search.query ? this.lines.flatMap((line, index) => (search.findsIn(line) ? index : [])) : [];
    if (matches.length === 0) this.fill("The log", this.lines.slice(-LINES_SHOWN));
    else this.fill(`The log: ${matches.length} of its lines match`, this.passagesAround(matches));
    return matches.length;
  }

  private passagesAround(matches: readonly number[]): string[] {
    const shown: string[] = [];
    let end = 0;
    for (const match of matches) {
      if (shown.length > LINES_SHOWN) break;
      const start = Math.max(match - LINES_AROUND_A_MATCH, end);
      if (start > end) shown.push(`… from line ${start + 1}:`);
      end = match + LINES_AROUND_A_MATCH;
      shown.push(...this.lines.slice(start, end));
    }
    return shown;
  }

  private fill(title: string, shown: readonly string[]): void {
    const showAll = button(`Show all ${this.lines.length} lines`, () => this.fill("The log", this.lines));
    const isAll = shown.length === this.lines.length;
    this.element.replaceChildren(make("summary", "", title), isAll ? "" : showAll, lines(shown.join("\n")));
  }
}
