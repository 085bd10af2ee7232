import type { Command } from "@commander-js/extra-typings";
import { readBundle, readTrust } from "../../platform/inputs.ts";
import { verifyRemotely } from "../../tools/verify/verify.ts";
import { APPROVED_BUNDLE_FLAG } from "../flags/approval.ts";
import { ONLY_FLAG, REQUIRE_FLAG } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { path, paths } from "../flags/values.ts";
import { withProgress } from "../output.ts";
import { judgeAgain, repeated, showVerdict } from "../show/verdict.ts";

export function define(command: Command): void {
  withFlags(command, APPROVED_BUNDLE_FLAG, ONLY_FLAG, REQUIRE_FLAG)
    .argument("<TICKET>", "the file that `assay prepare` wrote")
    .option("--trust <OWNER_KEY>", "the owner's public key, for an approved run (repeatable)", paths)
    .option("--out <DIR>", "the evidence folder, new or empty (default: evidence/RUN_ID-verifier)", path)
    .option("--json", "print the verdict as one JSON object")
    .action(async (ticket, { trust = [], bundle: file, only, require, out, json }) => {
      const owners = await readTrust(trust);
      const bundle = file ? await readBundle(file) : undefined;
      const judged = await withProgress((say) => verifyRemotely({ ticket, owners, bundle, only, require, out, say }));
      const more = [
        ...repeated("--only", only),
        ...repeated("--require", require),
        ...(file ? ["--bundle", file] : []),
      ];
      await showVerdict(judged, { json, trust, again: judgeAgain(judged, trust, ...more) });
    });
}
