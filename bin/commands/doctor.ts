import { Command } from "@commander-js/extra-typings";
import { readDeployment } from "../../automation/operator.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readApproval, readTrust } from "../../platform/inputs.ts";
import type { Diagnosis } from "../../tools/doctor/diagnosis.ts";
import { doctor } from "../../tools/doctor/machine.ts";
import { diagnoseSetup } from "../../tools/doctor/setup.ts";
import { smokeTest } from "../../tools/doctor/smoke-test.ts";
import { APPROVAL_FLAGS, APPROVED_BUNDLE_FLAG, CONFIG_FLAG } from "../flags/approval.ts";
import { APP_FLAGS, appOf, SERVICE_FLAGS, serviceOf } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { withProgress } from "../output.ts";
import { showDiagnoses } from "../show/diagnoses.ts";

const FLAGS = withFlags(new Command(), CONFIG_FLAG, APPROVED_BUNDLE_FLAG, APPROVAL_FLAGS, SERVICE_FLAGS, APP_FLAGS)
  .option("--deployment <FILE>", "from `assay automation deploy`, to check that job too", path)
  .option("--json", "print the checks as one JSON object");
type Flags = FlagsOf<typeof FLAGS>;

async function checkDeployment(flags: Flags): Promise<Diagnosis[]> {
  if (!flags.trust) throw new UsageError("The check of a deployment judges evidence, so it needs --trust.");
  const owners = await readTrust([flags.trust]);
  const parts = {
    owners,
    controller: await serviceOf(flags),
    approval: flags.approval ? await readApproval(flags.approval, owners) : undefined,
    deployment: flags.deployment ? await readDeployment(flags.deployment) : undefined,
    app: await appOf(flags),
    branch: flags.branch,
  };
  return withProgress((say) => smokeTest({ ...parts, say }));
}

function checkMachine(flags: Flags): Promise<Diagnosis[]> {
  const given = [flags.approval, flags.trust].filter((value) => value !== undefined);
  if (given.length === 1) throw new UsageError("--approval and --trust go together.");
  return doctor(flags);
}

export function define(command: Command): void {
  withFlags(command, FLAGS)
    .addHelpText(
      "after",
      "\nWith --settings it checks that folder of `assay setup`, and with --controller a running service. Nothing is posted.",
    )
    .action(async (flags) => {
      const { settings } = flags;
      if (settings) return showDiagnoses(await withProgress((say) => diagnoseSetup(settings, say)), flags);
      const namesDeployment = [flags.controller, flags.deployment, flags.appId].some((value) => value !== undefined);
      showDiagnoses(namesDeployment ? await checkDeployment(flags) : await checkMachine(flags), flags);
    });
}
