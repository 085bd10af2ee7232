import { existsSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { approvalAtStart } from "../../evidence-schema/in-force.ts";
import { readApproval, readTrust } from "../../platform/inputs.ts";
import { home } from "../../platform/places.ts";
import { count } from "../../reports/text.ts";
import { pruneBuilds } from "../../tools/retention/builds.ts";
import { type Pruned, type PruneRequest, prune } from "../../tools/retention/prune.ts";
import { pruningSigner } from "../../tools/retention/signer.ts";
import { LocalRecords } from "../../tools/runs/local-records.ts";
import { SETTINGS_FLAG } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { RETENTION_FLAGS, retentionOf, USUAL_BUILDS } from "../flags/operation.ts";
import { path, paths } from "../flags/values.ts";
import { print, printJson } from "../output.ts";

const FLAGS = withFlags(new Command(), SETTINGS_FLAG, RETENTION_FLAGS)
  .option("--json", "print one JSON object")
  .optionsGroup("To prune approved runs too, whose results the controller must first sign into the log:")
  .option("--approval <FILE>", "the current approval", path)
  .option("--trust <OWNER_KEY>", "the owner's public key (repeatable)", paths)
  .option("--keys <DIR>", "the folder with controller.pem", path);
type Flags = FlagsOf<typeof FLAGS>;

async function signerOf(
  { approval: file, trust, keys }: Flags,
  records: LocalRecords,
): Promise<PruneRequest["signer"]> {
  if (!file && !trust && !keys) return undefined;
  if (!file || !trust || !keys) throw new UsageError("--approval, --trust and --keys go together.");
  const owners = await readTrust(trust);
  const stored = existsSync(records.approvalFile) ? await readApproval(records.approvalFile, owners) : undefined;
  const { predicate: approval } = approvalAtStart(await readApproval(file, owners), stored);
  return pruningSigner(records, { keys, owners, approval });
}

async function pruneRuns(flags: Flags): Promise<Pruned | undefined> {
  const retention = retentionOf(flags);
  if (!retention || !existsSync(home())) return undefined;
  const records = new LocalRecords(home());
  const plan = records.workflowPlan();
  const openCommits = plan?.gate?.trouble ? undefined : plan?.changes.flatMap(({ head, base }) => [head, base]);
  return prune({ records, retention, signer: await signerOf(flags, records), openCommits });
}

function lines({ runs, storages, unsigned, bytes }: Pruned): string[] {
  const stay = `The evidence of ${count(unsigned, "approved run")} stays: pruning it needs --approval, --trust and --keys.`;
  return [
    `Pruned the evidence of ${count(runs, "run")}, and the storage of ${count(storages, "run")}.`,
    ...(unsigned > 0 ? [stay] : []),
    `${home()} now takes ${(bytes / 2 ** 30).toFixed(2)} GiB.`,
  ];
}

export function define(command: Command): void {
  withFlags(command, FLAGS).action(async (flags) => {
    const pruned = await pruneRuns(flags);
    const builds = await pruneBuilds(flags.keepBuilds ?? USUAL_BUILDS);
    if (flags.json) return printJson({ ...pruned, builds });
    const ofRuns = pruned ? lines(pruned) : ["No run was pruned. To prune runs, give --keep-for or --keep-size."];
    print(`Removed ${count(builds, "build")}.`, ...ofRuns);
  });
}
