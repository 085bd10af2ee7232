import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { renderVerdict } from "../reports/terminal.ts";
import { painter, plainJson } from "../reports/text.ts";

export const EXIT = { pass: 0, fail: 1, blocked: 2, usage: 64 } as const;

interface Showing {
  readonly json?: boolean | undefined;
  readonly evidence?: Evidence;
  /** Where the evidence is. */
  readonly out?: string;
  readonly rows?: readonly [string, string | undefined][];
}

/** Prints the verdict, and makes it the exit status. */
export function showVerdict(verdict: Verdict, { json, evidence = new Map(), out, rows = [] }: Showing): void {
  const { stdout } = process;
  const look = { paint: painter(stdout), width: stdout.columns || 160 };
  if (json) stdout.write(`${plainJson({ ...verdict, evidence: out })}\n`);
  else stdout.write(renderVerdict(verdict, evidence, [["Evidence", out], ...rows], look));
  process.exitCode = EXIT[verdict.result];
}
