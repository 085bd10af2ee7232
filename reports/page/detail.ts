/** One entry in full: its JSON laid out, a model call as a conversation, a server error with its lines of the log. */
import type { PageData, Row } from "../page-data.ts";
import { lines, make } from "./dom.ts";

/** True for JSON, and for a body that begins as JSON does and was shortened for the report. */
function looksLikeJson(body: string): boolean {
  try {
    JSON.parse(body);
    return true;
  } catch {
    return /^(\{"|\[[{"]).* more in the evidence\)$/s.test(body);
  }
}

/** Printing the parsed value would hide a doubled key and round a long number, so the text itself is laid out. */
function pretty(body: string): string {
  if (!looksLikeJson(body)) return body;
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.max(Math.min(depth, 20), 0))}`;
  return body.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]/g, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth += 1;
        return token + newLine();
      case "}":
      case "]":
        depth -= 1;
        return newLine() + token;
      case ",":
        return token + newLine();
      case ":":
        return ": ";
      default:
        return token;
    }
  });
}

function conversation({ turns = [], system }: Row, { systemPrompts }: PageData): HTMLElement[] {
  const prompt = system === undefined ? "" : (systemPrompts[system] ?? "");
  const folded = make("details", "", make("summary", "", `System prompt, ${prompt.length} characters`), lines(prompt));
  return [folded, ...turns.map(([who, text]) => make("div", "turn", make("h3", "", who), lines(text)))];
}

/** A server's log has times of day, and the timeline has seconds since the start. */
function timeOfDay({ ms }: Row, { clockStart }: PageData): string {
  return clockStart === undefined ? "" : `, at ${new Date(clockStart + ms).toISOString().slice(11, 22)} UTC`;
}

export function detailOf(row: Row | undefined, data: PageData): HTMLElement[] {
  if (!row) return [make("h3", "", "No entries to show.")];
  return [
    make("h3", "", `#${row.seq} ${row.head}${timeOfDay(row, data)}`),
    ...(row.turns ? conversation(row, data) : [lines(pretty(row.body))]),
    ...(row.log ? [make("div", "turn logged", make("h3", "", "The server's log at that time"), lines(row.log))] : []),
  ];
}
