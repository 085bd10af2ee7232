/** One self-contained page. No text of the evidence becomes markup, and the page's policy lets only its own script run. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { bytesOf, linesOf } from "../evidence-schema/bulk.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { excerptsIn } from "../evidence-schema/log.ts";
import { Entry } from "../evidence-schema/record.ts";
import { partsOf } from "../evidence-schema/shards.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { parsed } from "./excerpt.ts";
import { failuresAmong, rulesIn } from "./failures.ts";
import type { PageData, Proof } from "./page-data.ts";
import { type RowContext, rowsOf } from "./rows.ts";
import { stepsOfFailures } from "./steps.ts";
import { facts, summary } from "./summary.ts";

/** More than a run keeps under the default limits. */
const LOG_BYTES = 2 ** 25;

/** All that a report in any format is made of. */
export interface Subject {
  readonly verdict: Verdict;
  readonly evidence: Evidence;
  readonly proofs: readonly Proof[];
  readonly rerun: Readonly<Record<string, string>>;
  /** Rows for the table of facts, such as where the storage is. */
  readonly places: readonly [string, string | undefined][];
  /** When the run was bound, just before the record's first entry. */
  readonly startedAt?: string | undefined;
}

/** JSON that cannot end the element that it stands in. */
function embedded(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}

/** The members of a JSON array. They are held as bytes, outside the heap, which the rows of a large record would fill. */
async function embeddedRows(parts: readonly Evidence[], context: RowContext): Promise<Buffer[]> {
  const pieces: Buffer[] = [];
  for (const [index, part] of parts.entries()) {
    for await (const rows of rowsOf(part, index, context)) {
      if (rows.length === 0) continue;
      const separator = pieces.length > 0 ? "," : "";
      pieces.push(Buffer.from(separator + rows.map(embedded).join(",")));
    }
  }
  return pieces;
}

/** The server's log, or the build's if no server started. */
export async function logText(evidence: Evidence): Promise<string> {
  const logs = await Promise.all(
    partsOf(evidence).map((part) => bytesOf(part.get(FILES.log) ?? part.get(FILES.buildLog))),
  );
  return logs.map((log) => log.subarray(-Math.ceil(LOG_BYTES / logs.length))).join("\n");
}

/** The shards of a run each have a clock of their own. */
async function clockStartOf({ evidence, startedAt }: Subject): Promise<number | undefined> {
  if (!startedAt || partsOf(evidence).length > 1) return undefined;
  for await (const [line = ""] of linesOf(evidence.get(FILES.record)))
    return Date.parse(startedAt) - (parsed(line, Entry)?.ms ?? 0);
  return undefined;
}

export async function renderHtml(subject: Subject): Promise<Buffer> {
  const { verdict, evidence, proofs, rerun, places } = subject;
  const parts = partsOf(evidence);
  const log = await logText(evidence);
  const failures = failuresAmong(rulesIn(verdict));
  const cited = new Set(failures.flatMap(({ entries = [] }) => entries));
  const systemPrompts = new Map<string, number>();
  const rows = await embeddedRows(parts, { cited, parts: parts.length, systemPrompts, excerpts: excerptsIn(log) });
  const { steps, names } = await stepsOfFailures(failures, evidence);
  const data: Omit<PageData, "rows"> = {
    verdict,
    summary: summary(verdict),
    proofs,
    rerun,
    facts: [...facts(verdict), ...places].flatMap(([name, value]) => (value ? [[name, value] as const] : [])),
    log,
    steps: Object.fromEntries(steps),
    names,
    systemPrompts: [...systemPrompts.keys()],
    clockStart: await clockStartOf(subject),
  };
  const [script, style] = ["main.js", "style.css"].map((name) =>
    readFileSync(new URL(`page/${name}`, import.meta.url), "utf8"),
  );
  const policyHash = (text = ""): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  // The rows go in after the other members, before the closing brace.
  const members = embedded(data).slice(1, -1);
  const beforeRows = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${policyHash(script)}; style-src ${policyHash(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>assay: ${verdict.result}</title>
<style>${style}</style>
<body>
<noscript>The result is ${verdict.result}. The rest of this report needs JavaScript.</noscript>
<script type="application/json" id="data">{${members},"rows":[`;
  const afterRows = `]}</script>
<script>${script}</script>
</html>
`;
  return Buffer.concat([Buffer.from(beforeRows), ...rows, Buffer.from(afterRows)]);
}
