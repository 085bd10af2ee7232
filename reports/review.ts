import { type Paint, plain, type Style } from "./text.ts";

const STYLES: Readonly<Record<string, Style>> = { "+": "green", "-": "red", "!": "red", "@": "dim" };

/** No line is cut short: the owner signs for all of it. */
export function renderReview(sections: readonly { title: string; lines: readonly string[] }[], paint: Paint): string {
  const show = (line: string): string => {
    const style = STYLES[line.charAt(0)];
    return `  ${style ? paint(style, plain(line)) : plain(line)}\n`;
  };
  return sections
    .map(({ title, lines }) => `${paint("bold", title)}\n${lines.map(show).join("") || "  (none)\n"}\n`)
    .join("");
}
