/** After the end of a server's output, its log repeats what the server wrote around each reply of 5xx. */

export interface ErrorStep {
  readonly scenario: string;
  readonly step: number;
}

export function excerptHeading({ scenario, step }: ErrorStep): string {
  return `--- assay: the output around the server error at step ${step} of ${scenario} ---`;
}

/** By heading. A server can write such a heading itself, which changes only what people are shown. */
export function excerptsIn(log: string): Map<string, string> {
  const passages = log.split(/^(?=--- (?:assay: |Lane \d|The second server))/m);
  return new Map(
    passages.map((passage) => {
      const [heading = "", ...lines] = passage.split("\n");
      return [heading, lines.join("\n")];
    }),
  );
}
