/** The parts of a summary in Markdown. All that a candidate can have written stands in a code block, and never begins a line. */
import { ADVICE, type Cause } from "../evidence-schema/blocked.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { clip, plain } from "./text.ts";

/** GitHub takes 65,535 bytes. A summary has at most three lists of this size, some smaller ones, and little else. */
const LIST_BYTES = 14_000;

export type Row = readonly [label: string, text: string | undefined];

export function block(...rows: Row[]): string {
  const lines = rows.flatMap(([label, text]) => (text ? [`${label.padEnd(14)} ${clip(plain(text), 400)}`] : []));
  return ["```text", ...lines, "```"].join("\n");
}

/** A heading, and as many of the blocks as there is room for. */
export function list(heading: string, blocks: readonly string[], maxBytes = LIST_BYTES): string[] {
  if (blocks.length === 0) return [];
  const lines = [`### ${heading}`];
  let bytes = 0;
  for (const [index, text] of blocks.entries()) {
    bytes += Buffer.byteLength(text) + 2;
    if (bytes >= maxBytes) return [...lines, `And ${blocks.length - index} more.`];
    lines.push(text);
  }
  return lines;
}

/** As `list`, for lines that share one block. Each line begins with a dash, so that none can end the block. */
export function lineList(heading: string, lines: readonly string[], maxBytes: number): string[] {
  const items = lines.map((line) => `- ${clip(plain(line), 400)}`);
  const [title, ...rest] = list(heading, items, maxBytes);
  return title ? [title, ["```text", ...rest, "```"].join("\n")] : [];
}

export function causeBlock({ code, reason }: Cause): string {
  return block([code, reason], ["what to do", ADVICE[code]]);
}

export function ruleBlock(rule: RuleVerdict, ...more: Row[]): string {
  const { id, symptom, severity, promise, expected, found, note } = rule;
  const rows = { "what happened": symptom, severity, rule: id, promise, expected, found, note };
  return block(...Object.entries(rows), ...more);
}

export function commandBlock(command: string): string {
  return ["```sh", clip(plain(command), 2000), "```"].join("\n");
}
