import { join } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { predicateType } from "../../evidence-schema/statements.ts";
import { readBundle } from "../../platform/inputs.ts";
import { quote } from "../../platform/shell.ts";
import { exportEvidence, JUDGE_KEY_FILE, SIGSTORE_FILE } from "../../tools/export/export.ts";
import { judgePaths } from "../../tools/judge/paths.ts";
import { EVIDENCE, JUDGING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { EXIT, print } from "../output.ts";

function cosignCommand(out: string, subject: string): string {
  const files = ["--key", join(out, JUDGE_KEY_FILE), "--bundle", join(out, SIGSTORE_FILE)];
  const claim = ["--type", predicateType("verdict"), "--digestAlg", "sha256", "--digest", subject];
  return ["cosign", "verify-blob-attestation", "--insecure-ignore-tlog", ...files, ...claim].map(quote).join(" ");
}

export function define(command: Command): void {
  withFlags(command, JUDGING_FLAGS)
    .argument("<EVIDENCE>", EVIDENCE)
    .requiredOption("--out <DIR>", "a new or empty folder", path)
    .option("--key <JUDGE_KEY>", "sign the verdict with this key, if the run did not", path)
    .action(async (evidence, flags) => {
      const judged = await judgePaths([evidence], flags);
      const bundle = flags.bundle ? await readBundle(flags.bundle) : undefined;
      const { files, subject } = await exportEvidence(judged, flags.out, flags.key, bundle);
      print(
        `The verdict is ${judged.verdict.result}. ${flags.out} has ${files.join(", ")}.`,
        "cosign checks who signed the verdict and for which artifact, and not what the verdict says:",
        `  ${cosignCommand(flags.out, subject)}`,
      );
      process.exitCode = EXIT[judged.verdict.result];
    });
}
