import type { Command } from "commander";
import { UsageError } from "../evidence-schema/blocked.ts";
import { doctor } from "../runner/doctor.ts";
import { type ApprovalOptions, approvalOptions } from "./options.ts";
import { EXIT, print, printJson } from "./output.ts";

const MARKS = { ok: "✓", fault: "✗", unchecked: "-" } as const;

export function define(command: Command): void {
  approvalOptions(command.option("--json", "print the checks as one JSON object"));
  command.action(async (options: ApprovalOptions & { json?: boolean }) => {
    if (!options.approval !== !options.trust) throw new UsageError("--approval and --trust go together.");
    const checks = await doctor(options);
    const ok = checks.every(({ result }) => result !== "fault");
    const lines = checks.flatMap(({ name, result, detail, fix }) =>
      [...detail.split("\n"), ...(fix ? [`Fix: ${fix}`] : [])].map(
        (line, index) => (index === 0 ? `${MARKS[result]} ${name}` : "").padEnd(17) + line,
      ),
    );
    if (options.json) printJson({ ok, checks });
    else print(...lines);
    if (!ok) process.exitCode = EXIT.blocked;
  });
}
