import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { Command } from "commander";
import { cloudAt, readDeployment, redeploy } from "../../automation/operator.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { type Approval, openApproval, type Signed } from "../../evidence-schema/statements.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import { diagnose, unchecked } from "../../tools/doctor/machine.ts";
import { type ControllerOptions, controllerOptions, serviceOf } from "../flags/connection.ts";
import { DEPLOYMENT_FILE, nonEmpty, period, repeatable } from "../flags/values.ts";
import { showDiagnoses } from "../output.ts";

interface Options extends ControllerOptions {
  readonly approval: string;
  readonly trust: string[];
  readonly bundle?: string;
  readonly deployment?: string;
  readonly wait?: number;
  readonly json?: boolean;
}

function held({ predicate, digest }: Signed<Approval>): string {
  return `holds approval ${predicate.version} (${digest.slice(0, 12)})`;
}

/** The publisher takes the approval from the controller in its next round, and says so there. */
async function untilPublisherHolds(
  controller: ServiceClient,
  approval: Signed<Approval>,
  seconds: number,
): Promise<string> {
  for (const deadline = Date.now() + seconds * 1000; ; await setTimeout(500)) {
    const { publisher } = await controller.state();
    if (publisher?.approval === approval.digest) return held(approval);
    if (Date.now() < deadline) continue;
    throw new Error(
      publisher ? `It held approval ${publisher.version} at ${publisher.at}.` : `None has called in ${seconds} s.`,
    );
  }
}

async function activate(options: Options): Promise<void> {
  const owners = await readTrust(options.trust);
  const approval = await readApproval(options.approval, owners);
  const bundle = approvedBundle(
    approval.predicate.bundle,
    options.bundle ? await readBundle(options.bundle) : undefined,
  );
  const file = options.deployment ?? (existsSync(DEPLOYMENT_FILE) ? DEPLOYMENT_FILE : undefined);
  // Whatever is missing for a later part is refused before the first is changed.
  if (file) cloudAt((await readDeployment(file)).cloud);
  const controller = await serviceOf(options);

  let waits = false;
  const first = await diagnose("controller", async () => {
    await controller.activate(approval.envelope, bundle);
    const { approval: current, gate } = await controller.state();
    waits = gate?.successors.includes(approval.envelope) ?? false;
    const readBack = waits ? approval : await openApproval(current ?? "", owners);
    if (readBack.digest !== approval.digest) throw new Error(`It ${held(readBack)}.`);
    approvedBundle(approval.predicate.bundle, (await controller.bundle(approval.predicate.bundle)) ?? Buffer.alloc(0));
    const scope = waits ? `, for pull request ${approval.predicate.pull} alone until that merges` : "";
    return `${held(readBack)} and the bundle ${readBack.predicate.bundle.slice(0, 12)}${scope}`;
  });
  if (first.result !== "ok" || waits) return showDiagnoses([first], options);
  const automation = async (path: string): Promise<string> => {
    const { bundle: packed, tarball, enabled } = await redeploy(path, bundle, owners.map(publicPem));
    return `holds the bundle ${packed.slice(0, 12)} in the tarball ${tarball.slice(0, 12)}, and is ${enabled ? "enabled" : "disabled"}`;
  };
  const fix = "Check that `assay publish --follow` runs and trusts this owner's key, then activate again.";
  const rest = [
    file
      ? await diagnose("automation", () => automation(file))
      : unchecked("automation", `there is no ${DEPLOYMENT_FILE}`),
    await diagnose("publisher", () => untilPublisherHolds(controller, approval, options.wait ?? 150), fix),
  ];
  showDiagnoses([first, ...rest], options);
}

export function define(command: Command): void {
  controllerOptions(command, "operator")
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key (repeatable)", repeatable)
    .option("--approval <FILE>", "the new approval", nonEmpty, "approval.json")
    .option("--bundle <FILE>", "its bundle, if that is not in this machine's store", nonEmpty)
    .option(
      "--deployment <FILE>",
      `from \`assay automation deploy\` (default: ${DEPLOYMENT_FILE}, if it is there)`,
      nonEmpty,
    )
    .option("--wait <TIME>", "how long the publisher may take to hold it (default: 150s)", period)
    .option("--json", "print what each part holds as one JSON object")
    .action(activate);
}
