import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { packArchive } from "../../evidence-schema/archive.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { approvalIn } from "../../evidence-schema/shards.ts";
import { openApproval, predicateType } from "../../evidence-schema/statements.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { readPrivateKey } from "../../platform/key-file.ts";
import { quote } from "../../platform/shell.ts";
import { signedVerdict, sigstoreBundle } from "../../tools/judge/attestation.ts";
import { EVIDENCE, type JudgingOptions, judgePaths, judgingOptions } from "../flags/evidence.ts";
import { nonEmpty } from "../flags/values.ts";
import { EXIT, print } from "../output.ts";

interface Options extends JudgingOptions {
  readonly out: string;
  readonly key?: string;
}

export function define(command: Command): void {
  judgingOptions(command.argument("<EVIDENCE>", EVIDENCE))
    .requiredOption("--out <DIR>", "a new or empty folder", nonEmpty)
    .option("--key <JUDGE_KEY>", "sign the verdict with this key, if the run did not", nonEmpty)
    .action(async (path: string, options: Options) => {
      const { verdict, evidence, owners } = await judgePaths([path], options);
      const lacking = verdict.blockers.find(({ code }) => code === "shard-missing");
      if (lacking && !options.key) throw new Blocked(lacking.code, lacking.reason);
      const { predicate: approval, digest } = await openApproval(approvalIn(evidence), owners);
      // The judge's process has ended by now. This one runs no bundle's code, and serves as the signer.
      const key = options.key ? await readPrivateKey(options.key) : undefined;
      const envelope = await signedVerdict(evidence, approval, verdict, key);
      const files = {
        "evidence.tar.gz": await packArchive(evidence),
        [FILES.verdict]: envelope,
        "verdict.sigstore.json": sigstoreBundle(envelope),
        "judge.pub.pem": approval.keys.judge,
      };
      makeEmptyFolder(options.out);
      for (const [name, content] of Object.entries(files)) writeFileSync(join(options.out, name), content);
      const at = (name: string): string => quote(join(options.out, name));
      print(
        `The verdict is ${verdict.result}. ${options.out} has ${Object.keys(files).join(", ")}.`,
        "cosign checks who signed the verdict and for which artifact, and not what it says:",
        `  cosign verify-blob-attestation --insecure-ignore-tlog --key ${at("judge.pub.pem")} --bundle ${at("verdict.sigstore.json")}` +
          ` --type ${predicateType("verdict")} --digestAlg sha256 --digest ${verdict.candidate?.artifact ?? digest}`,
      );
      process.exitCode = EXIT[verdict.result];
    });
}
