import { existsSync } from "node:fs";
import type { Command } from "@commander-js/extra-typings";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { activate } from "../../tools/activate/activate.ts";
import { APPROVED_BUNDLE_FLAG, TRUST_FLAG } from "../flags/approval.ts";
import { DEPLOYMENT_FILE, SERVICE_FLAGS, serviceOf } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { path, period } from "../flags/values.ts";
import { showDiagnoses } from "../show/diagnoses.ts";

export function define(command: Command): void {
  withFlags(command, TRUST_FLAG, APPROVED_BUNDLE_FLAG, SERVICE_FLAGS)
    .option("--approval <FILE>", "the new approval", path, "approval.json")
    .option(
      "--deployment <FILE>",
      `from \`assay automation deploy\` (default: ${DEPLOYMENT_FILE}, if it is there)`,
      path,
    )
    .option("--wait <TIME>", "how long the publisher may take to hold it (default: 150s)", period)
    .option("--json", "print what each part holds as one JSON object")
    .action(async (flags) => {
      const owners = await readTrust(flags.trust);
      const approval = await readApproval(flags.approval, owners);
      const given = flags.bundle ? await readBundle(flags.bundle) : undefined;
      const checks = await activate({
        owners,
        approval,
        bundle: approvedBundle(approval.predicate.bundle, given),
        controller: await serviceOf(flags),
        deployment: flags.deployment ?? (existsSync(DEPLOYMENT_FILE) ? DEPLOYMENT_FILE : undefined),
        waitSeconds: flags.wait ?? 150,
      });
      showDiagnoses(checks, flags);
    });
}
