import { join } from "node:path";
import { causeOf, UsageError } from "../evidence-schema/blocked.ts";
import { FILES } from "../evidence-schema/files.ts";
import { blockedVerdict } from "../evidence-schema/verdict.ts";
import { renderVerdict } from "../reports/terminal.ts";
import { painter, plain, plainJson } from "../reports/text.ts";
import type { Diagnosis } from "../tools/doctor/machine.ts";
import { commandLine, logOf, reruns } from "../tools/report/rerun.ts";
import type { Judged } from "../tools/run/run.ts";

export const EXIT = { pass: 0, fail: 1, blocked: 2, usage: 64 } as const;

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${plain(line)}\n`).join(""));
}

export function printJson(value: object): void {
  process.stdout.write(`${plainJson(value)}\n`);
}

/** The command that judges this evidence again. `flags` are those that the evidence does not carry. */
export function judgeAgain(
  { out, verdict: { shard } }: Judged,
  trust: readonly string[],
  flags: Record<string, readonly string[] | undefined> = {},
): string | undefined {
  const named = {
    trust: trust.length > 0 ? trust : [join(out ?? "", FILES.ownerKey)],
    shard: shard && [`${shard.index}/${shard.count}`],
    ...flags,
  };
  const words = Object.entries(named).flatMap(([flag, values = []]) => values.flatMap((value) => [`--${flag}`, value]));
  return out && commandLine("judge", out, ...words);
}

/** Prints the verdict, and makes it the exit status. */
export async function showVerdict(
  judged: Judged,
  { json, again, trust = [] }: { json?: boolean | undefined; again?: string | undefined; trust?: readonly string[] },
): Promise<void> {
  const { verdict, evidence = new Map(), out, storage } = judged;
  const { stdout } = process;
  const rerun = reruns(judged);
  const unwell = verdict.result !== "pass" || Object.keys(rerun).length > 0;
  const log = unwell ? logOf(judged) : undefined;
  const report =
    unwell && out
      ? commandLine("report", out, ...(verdict.selfApproved ? [] : trust.flatMap((key) => ["--trust", key])))
      : undefined;
  const look = { paint: painter(stdout), width: stdout.columns || 160, rerun };
  const rows = { Evidence: out, Storage: storage, Log: log, Report: report, "Re-judge": again };
  if (json) printJson({ ...verdict, evidence: out, storage, log, rerun: unwell ? rerun : undefined });
  else stdout.write(await renderVerdict(verdict, evidence, Object.entries(rows), look));
  process.exitCode = EXIT[verdict.result];
}

/** Gives the exit status. */
export async function showError(error: unknown, json: boolean): Promise<number> {
  // What is left of these comes from a path that the user gave, in a flag or in ASSAY_HOME.
  const badPath =
    error instanceof Error && "code" in error && /^E(NOENT|ISDIR|NOTDIR|EXIST|ACCES|ROFS)$/.test(String(error.code));
  if (error instanceof UsageError || badPath) {
    console.error(`error: ${error.message.split("\n").map(plain).join("\n")}`);
    return EXIT.usage;
  }
  await showVerdict({ verdict: blockedVerdict(causeOf(error)) }, { json });
  return EXIT.blocked;
}

/** For what runs unattended. */
export function log(text: string): void {
  process.stderr.write(`${new Date().toISOString().slice(0, 19)}Z  ${plain(text)}\n`);
}

const MARKS = { ok: "✓", fault: "✗", unchecked: "-" } as const;

export function showDiagnoses(checks: readonly Diagnosis[], { json }: { json?: boolean }): void {
  const ok = checks.every(({ result }) => result !== "fault");
  const lines = checks.flatMap(({ name, result, detail, fix }) =>
    [...detail.split("\n"), ...(fix ? [`Fix: ${fix}`] : [])].map(
      (line, index) => (index === 0 ? `${MARKS[result]} ${name}` : "").padEnd(17) + line,
    ),
  );
  if (json) printJson({ ok, checks });
  else print(...lines);
  if (!ok) process.exitCode = EXIT.blocked;
}
