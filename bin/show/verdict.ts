import { join } from "node:path";
import { FILES } from "../../evidence-schema/files.ts";
import { commandLine } from "../../platform/command-line.ts";
import { renderVerdict } from "../../reports/terminal.ts";
import { painter } from "../../reports/text.ts";
import type { Judged } from "../../tools/judge/judged.ts";
import { logOf } from "../../tools/report/log.ts";
import { reruns } from "../../tools/report/rerun.ts";
import { EXIT, printJson } from "../output.ts";

/** The flag once for each value. */
export function repeated(flag: string, values: readonly string[] = []): string[] {
  return values.flatMap((value) => [flag, value]);
}

/** The command that judges this evidence again. `more` are flags that the evidence does not carry. */
export function judgeAgain({ out, verdict }: Judged, trust: readonly string[], ...more: string[]): string | undefined {
  if (!out) return undefined;
  const keys = trust.length > 0 ? trust : [join(out, FILES.ownerKey)];
  const shard = verdict.shard ? ["--shard", `${verdict.shard.index}/${verdict.shard.count}`] : [];
  return commandLine("judge", out, ...repeated("--trust", keys), ...shard, ...more);
}

interface Shown {
  readonly json?: boolean | undefined;
  /** From `judgeAgain`. */
  readonly again?: string | undefined;
  /** The files of the owner's keys. */
  readonly trust?: readonly string[];
}

/** Prints the verdict, and makes it the exit status. */
export async function showVerdict(judged: Judged, { json, again, trust }: Shown): Promise<void> {
  const { verdict, evidence = new Map(), out, storage } = judged;
  const { stdout } = process;
  const rerun = reruns(judged);
  const needsALook = verdict.result !== "pass" || Object.keys(rerun).length > 0;
  const log = needsALook ? logOf(judged) : undefined;
  if (json) {
    printJson({ ...verdict, evidence: out, storage, log, rerun: needsALook ? rerun : undefined });
  } else {
    const keys = verdict.selfApproved ? [] : repeated("--trust", trust);
    const report = needsALook && out ? commandLine("report", out, ...keys) : undefined;
    const rows = { Evidence: out, Storage: storage, Log: log, Report: report, "Re-judge": again };
    const look = { paint: painter(stdout), width: stdout.columns || 160, rerun };
    stdout.write(await renderVerdict(verdict, evidence, Object.entries(rows), look));
  }
  process.exitCode = EXIT[verdict.result];
}
