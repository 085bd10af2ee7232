import type { Command } from "commander";
import { readBundle, readTrust } from "../../platform/inputs.ts";
import { Progress } from "../../reports/progress.ts";
import { verifyRemotely } from "../../tools/verify/verify.ts";
import { nonEmpty, repeatable, type VerdictOptions, verdictOptions } from "../flags/values.ts";
import { judgeAgain, showVerdict } from "../output.ts";

interface Options extends VerdictOptions {
  readonly trust?: string[];
  readonly bundle?: string;
}

export function define(command: Command): void {
  command
    .argument("<TICKET>", "the file that `assay prepare` wrote")
    .option("--trust <OWNER_KEY>", "the owner's public key, for an approved run (repeatable)", repeatable)
    .option("--bundle <FILE>", "the approved bundle, if it is not in this machine's store", nonEmpty);
  verdictOptions(command, "the evidence folder, new or empty (default: evidence/RUN_ID-verifier)");
  command.action(async (ticket: string, { trust = [], bundle: file, json, ...rest }: Options) => {
    const given = { ticket, owners: await readTrust(trust), bundle: file ? await readBundle(file) : undefined };
    const progress = new Progress(process.stderr);
    const judged = await verifyRemotely({ ...rest, ...given, say: progress.say }).finally(() => progress.stop());
    await showVerdict(judged, {
      json,
      trust,
      again: judgeAgain(judged, trust, { only: rest.only, require: rest.require, bundle: file ? [file] : [] }),
    });
  });
}
