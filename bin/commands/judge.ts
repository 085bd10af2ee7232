import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { plainJson } from "../../reports/text.ts";
import { type JudgedEvidence, judgePaths } from "../../tools/judge/paths.ts";
import { ONLY_FLAG, REQUIRE_FLAG } from "../flags/contract.ts";
import { EVIDENCE, JUDGING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { showVerdict } from "../show/verdict.ts";

/** Gives where the evidence is now. The evidence of several shards has no one place until it is written. */
async function writeTo(folder: string, { verdict, evidence, out }: JudgedEvidence): Promise<string> {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "verdict.json"), `${plainJson(verdict)}\n`);
  if (out) return out;
  const joined = join(folder, "evidence");
  makeEmptyFolder(joined);
  await writeFolder(evidence, joined);
  return joined;
}

export function define(command: Command): void {
  withFlags(command, JUDGING_FLAGS, ONLY_FLAG, REQUIRE_FLAG)
    .argument("<EVIDENCE...>", `${EVIDENCE}; or that of each of its shards`)
    .option("--out <DIR>", "also write DIR/verdict.json, and of several shards their joined evidence", path)
    .option("--json", "print the verdict as one JSON object")
    .action(async (paths, flags) => {
      const judged = await judgePaths(paths, flags);
      const out = flags.out ? await writeTo(flags.out, judged) : judged.out;
      await showVerdict({ ...judged, out }, flags);
    });
}
