import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { Configuration } from "../evidence-schema/configuration.ts";
import { FILES } from "../evidence-schema/files.ts";
import { Progress } from "../reports/progress.ts";
import { quote } from "../reports/text.ts";
import { selfApprove } from "../runner/authority.ts";
import { BUILT_IN_BUNDLE } from "../runner/places.ts";
import { run } from "../runner/run.ts";
import { type CandidateOptions, candidateOf, candidateOptions } from "./candidate.ts";
import { type VerdictOptions, verdictOptions } from "./options.ts";
import { showVerdict } from "./output.ts";

export function runCommand(program: Command, interrupt: AbortSignal): void {
  const command = program.command("run").description("start a candidate, verify it, judge the evidence and clean up");
  verdictOptions(candidateOptions(command), "the evidence folder, new or empty (default: evidence/RUN_ID)");
  command.action(async (options: CandidateOptions & VerdictOptions) => {
    const candidate = candidateOf(options);
    const authority = await selfApprove(readFileSync(BUILT_IN_BUNDLE), Configuration.parse({}), options);
    const progress = new Progress(process.stderr);
    const request = { ...options, authority, candidate, say: progress.say, interrupt };
    const { verdict, evidence, out } = await run(request).finally(() => progress.stop());
    const again = `assay judge ${quote(out)} --trust ${quote(join(out, FILES.ownerKey))}`;
    showVerdict(verdict, { json: options.json, evidence, out, rows: [["Re-judge", again]] });
  });
}
