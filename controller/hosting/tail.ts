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
