/** The last bytes of a program's output. */
export class Tail {
  private readonly chunks: Buffer[] = [];
  private size = 0;

  constructor(private readonly limit: number) {}

  readonly add = (chunk: Buffer): void => {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size > 2 * this.limit) {
      this.chunks.splice(0, this.chunks.length, this.bytes());
      this.size = this.limit;
    }
  };

  bytes(): Buffer {
    return Buffer.concat(this.chunks).subarray(-this.limit);
  }
}

/** The end of a text on one line, where a program most often says what went wrong. */
export function lastWords(text: string, lines = 3): string {
  const said = text.split("\n").map((line) => line.trim());
  return said.filter(Boolean).slice(-lines).join(" ").slice(-500);
}

const ERROR_LINE = /^ *[\w.]*Error\b/;

/**
 * The last error that a log names, such as `KeyError: 'id'`, on one line. A log in columns, like the Agent Server's,
 * indents the error and wraps it onto further lines.
 */
export function lastError(log: string): string | undefined {
  const lines = log.split("\n");
  const first = lines.findLastIndex((line) => ERROR_LINE.test(line));
  if (first < 0) return undefined;
  const indent = indentOf(lines[first] as string);
  const parts = [lines[first] as string];
  for (const line of lines.slice(first + 1)) {
    const isWrapped = indent > 0 && indentOf(line) === indent;
    if (!isWrapped) break;
    parts.push(line);
  }
  return parts
    .map((part) => part.trim())
    .join(" ")
    .slice(0, 500);
}

/** -1 for a blank line. */
function indentOf(line: string): number {
  return line.search(/\S/);
}
