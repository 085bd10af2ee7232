import type { Command } from "@commander-js/extra-typings";
import { readApproval, readBundle, readPublicKey } from "../../platform/inputs.ts";
import { logShards } from "../../tools/join/join.ts";
import { readControllerKey } from "../../tools/roles/keys.ts";
import { APPROVED_BUNDLE_FLAG } from "../flags/approval.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { log } from "../output.ts";
import { judgeAgain, showVerdict } from "../show/verdict.ts";

export function define(command: Command): void {
  withFlags(command, APPROVED_BUNDLE_FLAG)
    .argument("<EVIDENCE...>", "the evidence of each shard: a folder or a .tar.gz")
    .requiredOption("--approval <FILE>", "the approval under which the shards ran", path)
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key", path)
    .requiredOption("--keys <DIR>", "the folder with controller.pem", path)
    .option("--daily", "log it as the day's run")
    .option("--json", "print the verdict as one JSON object")
    .action(async (paths, flags) => {
      const { trust, keys, daily, json } = flags;
      const owner = await readPublicKey(trust);
      const approval = await readApproval(flags.approval, [owner]);
      const key = await readControllerKey(keys, approval.predicate);
      const bundle = flags.bundle ? await readBundle(flags.bundle) : undefined;
      const judged = await logShards({ paths, say: log, approval, owner, key, bundle, daily });
      await showVerdict(judged, { json, trust: [trust], again: judgeAgain(judged, [trust]) });
    });
}
