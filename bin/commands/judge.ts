import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { plainJson } from "../../reports/text.ts";
import { EVIDENCE, type JudgingOptions, judgePaths, judgingOptions } from "../flags/evidence.ts";
import { type VerdictOptions, verdictOptions } from "../flags/values.ts";
import { showVerdict } from "../output.ts";

export function define(command: Command): void {
  command.argument("<EVIDENCE...>", `${EVIDENCE}; or that of each of its shards`);
  verdictOptions(judgingOptions(command), "also write DIR/verdict.json, and of several shards their joined evidence");
  command.action(async (paths: string[], options: JudgingOptions & VerdictOptions) => {
    const judged = await judgePaths(paths, options);
    if (options.out) {
      mkdirSync(options.out, { recursive: true });
      writeFileSync(join(options.out, "verdict.json"), `${plainJson(judged.verdict)}\n`);
    }
    const joined = options.out && paths.length > 1 ? join(options.out, "evidence") : undefined;
    if (joined) makeEmptyFolder(joined);
    if (joined) await writeFolder(judged.evidence, joined);
    await showVerdict({ ...judged, out: joined ?? judged.out }, options);
  });
}
