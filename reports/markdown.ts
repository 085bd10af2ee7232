/** The parts of a summary in Markdown. All that a candidate can have written stands in a code block, and never begins a line. */
import { ADVICE, type Cause } from "../evidence-schema/blocked.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { clip, plain } from "./text.ts";

/** GitHub takes 65,535 bytes. A summary has at most four lists, and little else. */
const LIST_BYTES = 14_000;

export type Row = readonly [label: string, text: string | undefined];

export function block(...rows: Row[]): string {
  const lines = rows.flatMap(([label, text]) => (text ? [`${label.padEnd(14)} ${clip(plain(text), 400)}`] : []));
  return ["```text", ...lines, "```"].join("\n");
}

/** A heading, and as many of the blocks as there is room for. */
export function list(heading: string, blocks: readonly string[]): string[] {
  if (blocks.length === 0) return [];
  const lines = [`### ${heading}`];
  let bytes = 0;
  for (const [index, text] of blocks.entries()) {
    bytes += Buffer.byteLength(text) + 2;
    if (bytes >= LIST_BYTES) return [...lines, `And ${blocks.length - index} more.`];
    lines.push(text);
  }
  return lines;
}

export function causeBlock({ code, reason }: Cause): string {
  return block([code, reason], ["what to do", ADVICE[code]]);
}

export function ruleBlock({ id, promise, expected, found, note }: RuleVerdict, ...more: Row[]): string {
  return block(["rule", id], ["promise", promise], ["expected", expected], ["found", found], ["note", note], ...more);
}

export function commandBlock(command: string): string {
  return ["```sh", clip(plain(command), 2000), "```"].join("\n");
}
