import type { Command } from "commander";
import { readDeployment } from "../../automation/operator.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readApproval, readTrust } from "../../platform/inputs.ts";
import { Progress } from "../../reports/progress.ts";
import { type Diagnosis, doctor } from "../../tools/doctor/machine.ts";
import { smokeTest } from "../../tools/doctor/smoke-test.ts";
import {
  type AppOptions,
  appOf,
  appOptions,
  type ControllerOptions,
  controllerOptions,
  serviceOf,
} from "../flags/connection.ts";
import { type ApprovalOptions, approvalOptions, nonEmpty } from "../flags/values.ts";
import { showDiagnoses } from "../output.ts";

type Options = ApprovalOptions & ControllerOptions & AppOptions & { deployment?: string; json?: boolean };

async function deployment(options: Options): Promise<Diagnosis[]> {
  if (!options.trust) throw new UsageError("The rehearsal judges evidence, so it needs --trust.");
  const owners = await readTrust([options.trust]);
  const parts = {
    controller: await serviceOf(options),
    approval: options.approval ? await readApproval(options.approval, owners) : undefined,
    deployment: options.deployment ? await readDeployment(options.deployment) : undefined,
    app: await appOf(options),
  };
  const progress = new Progress(process.stderr);
  return smokeTest({ ...parts, owners, branch: options.branch, say: progress.say }).finally(() => progress.stop());
}

export function define(command: Command): void {
  approvalOptions(command.option("--json", "print the checks as one JSON object"));
  controllerOptions(command.optionsGroup("A deployment, in place of this machine (nothing is posted):"), "operator");
  appOptions(command.option("--deployment <FILE>", "from `assay automation deploy`", nonEmpty));
  command.action(async (options: Options) => {
    if (options.controller || options.deployment || options.appId)
      return showDiagnoses(await deployment(options), options);
    if (!options.approval !== !options.trust) throw new UsageError("--approval and --trust go together.");
    showDiagnoses(await doctor(options), options);
  });
}
