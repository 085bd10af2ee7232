import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { plainJson } from "../../reports/text.ts";
import { type JudgedEvidence, judgePaths } from "../../tools/judge/paths.ts";
import { previewPaths } from "../../tools/judge/preview-paths.ts";
import { ONLY_FLAG, REQUIRE_FLAG } from "../flags/contract.ts";
import { EVIDENCE, JUDGING_OR_PREVIEW_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { warn } from "../output.ts";
import { showPreview } from "../show/preview.ts";
import { showVerdict } from "../show/verdict.ts";

function writeJson(folder: string, name: string, value: object): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `${plainJson(value)}\n`);
}

/** Gives where the evidence is now. The evidence of several shards has no one place until it is written. */
async function writeTo(folder: string, { verdict, evidence, out }: JudgedEvidence): Promise<string> {
  writeJson(folder, "verdict.json", verdict);
  if (out) return out;
  const joined = join(folder, "evidence");
  makeEmptyFolder(joined);
  await writeFolder(evidence, joined);
  return joined;
}

export function define(command: Command): void {
  withFlags(command, JUDGING_OR_PREVIEW_FLAGS, ONLY_FLAG, REQUIRE_FLAG)
    .argument("<EVIDENCE...>", `${EVIDENCE}; or that of each of its shards`)
    .option(
      "--out <DIR>",
      "also write DIR/verdict.json, and of several shards their joined evidence; with --contract, only DIR/preview.json",
      path,
    )
    .option("--json", "print the verdict, or the preview, as one JSON object")
    .action(async (paths, flags) => {
      if (flags.contract) {
        const previewed = await previewPaths(paths, flags.contract, flags, warn);
        if (flags.out) writeJson(flags.out, "preview.json", previewed.preview);
        return showPreview(previewed, flags);
      }
      if (!flags.trust) throw new UsageError("required option '--trust <OWNER_KEY>' not specified");
      const judged = await judgePaths(paths, flags);
      const out = flags.out ? await writeTo(flags.out, judged) : judged.out;
      await showVerdict({ ...judged, out }, flags);
    });
}
