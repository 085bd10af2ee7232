import type { Diagnosis } from "../../tools/doctor/diagnosis.ts";
import { EXIT, print, printJson } from "../output.ts";

const MARKS = { ok: "✓", fault: "✗", unchecked: "-" } as const;
const NAME_WIDTH = 17;

function linesOf({ name, result, detail, fix }: Diagnosis): string[] {
  const [first, ...rest] = [...detail.split("\n"), ...(fix ? [`Fix: ${fix}`] : [])];
  return [`${MARKS[result]} ${name}`.padEnd(NAME_WIDTH) + first, ...rest.map((line) => " ".repeat(NAME_WIDTH) + line)];
}

export function showDiagnoses(checks: readonly Diagnosis[], { json }: { json?: boolean | undefined }): void {
  const ok = checks.every(({ result }) => result !== "fault");
  if (json) printJson({ ok, checks });
  else print(...checks.flatMap(linesOf));
  if (!ok) process.exitCode = EXIT.blocked;
}
