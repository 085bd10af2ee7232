import type { Command } from "commander";
import { readApproval, readBundle, readPublicKey } from "../../platform/inputs.ts";
import { logShards } from "../../tools/join/join.ts";
import { readControllerKey } from "../../tools/roles/keys.ts";
import { nonEmpty } from "../flags/values.ts";
import { judgeAgain, log, showVerdict } from "../output.ts";

interface Options {
  readonly approval: string;
  readonly trust: string;
  readonly keys: string;
  readonly bundle?: string;
  readonly daily?: boolean;
  readonly json?: boolean;
}

export function define(command: Command): void {
  command
    .argument("<EVIDENCE...>", "that of each shard: a folder or a .tar.gz")
    .requiredOption("--approval <FILE>", "the approval under which they ran", nonEmpty)
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key", nonEmpty)
    .requiredOption("--keys <DIR>", "the folder with controller.pem", nonEmpty)
    .option("--bundle <FILE>", "the approved bundle, if it is not in this machine's store", nonEmpty)
    .option("--daily", "log it as the day's run")
    .option("--json", "print the verdict as one JSON object")
    .action(async (paths: string[], { trust, keys, daily, json, ...options }: Options) => {
      const owner = await readPublicKey(trust);
      const approval = await readApproval(options.approval, [owner]);
      const key = await readControllerKey(keys, approval.predicate);
      const bundle = options.bundle ? await readBundle(options.bundle) : undefined;
      const judged = await logShards({ paths, say: log, approval, owner, key, bundle, daily });
      await showVerdict(judged, { json, trust: [trust], again: judgeAgain(judged, [trust]) });
    });
}
