/** Hands an approval to each part of a deployment, and reads back what each then holds. */
import type { KeyObject } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { cloudAt, readDeployment, redeploy } from "../../automation/operator.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { type Approval, openApproval, type Signed } from "../../evidence-schema/statements.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import { type Diagnosis, diagnose, unchecked } from "../doctor/diagnosis.ts";

export interface Activation {
  readonly controller: ServiceClient;
  readonly owners: readonly KeyObject[];
  readonly approval: Signed<Approval>;
  readonly bundle: Buffer;
  /** The file from `assay automation deploy`, if there is a Cloud job. */
  readonly deployment: string | undefined;
  /** How long the publisher may take to hold the approval. */
  readonly waitSeconds: number;
}

const POLL_MS = 500;

function holds({ predicate, digest }: Signed<Approval>): string {
  return `holds approval ${predicate.version} (${digest.slice(0, 12)})`;
}

/** `isWaiting` says that the approval holds for one pull request alone, until that merges. */
async function handToController(activation: Activation): Promise<{ detail: string; isWaiting: boolean }> {
  const { controller, owners, approval, bundle } = activation;
  const { bundle: digest, pull } = approval.predicate;
  await controller.activate(approval.envelope, bundle);
  const { approval: current, gate } = await controller.state();
  const isWaiting = gate?.successors.includes(approval.envelope) ?? false;
  const readBack = isWaiting ? approval : await openApproval(current ?? "", owners);
  if (readBack.digest !== approval.digest) throw new Error(`It ${holds(readBack)}.`);
  // This throws unless the controller gives back the approved bundle.
  approvedBundle(digest, (await controller.bundle(digest)) ?? Buffer.alloc(0));
  const scope = isWaiting ? `, for pull request ${pull} alone until that merges` : "";
  return { detail: `${holds(approval)} and the bundle ${digest.slice(0, 12)}${scope}`, isWaiting };
}

async function handToAutomation(deployment: string, { bundle, owners }: Activation): Promise<string> {
  const { bundle: packed, tarball, enabled } = await redeploy(deployment, bundle, owners.map(publicPem));
  const state = enabled ? "enabled" : "disabled";
  return `holds the bundle ${packed.slice(0, 12)} in the tarball ${tarball.slice(0, 12)}, and is ${state}`;
}

/** The publisher takes the approval from the controller in its next round, and says so there. */
async function waitForPublisher({ controller, approval, waitSeconds }: Activation): Promise<string> {
  const deadline = Date.now() + waitSeconds * 1000;
  for (;;) {
    const { publisher } = await controller.state();
    if (publisher?.approval === approval.digest) return holds(approval);
    if (Date.now() >= deadline) {
      if (!publisher) throw new Error(`None has called in ${waitSeconds} s.`);
      throw new Error(`It held approval ${publisher.version} at ${publisher.at}.`);
    }
    await setTimeout(POLL_MS);
  }
}

export async function activate(activation: Activation): Promise<Diagnosis[]> {
  const { deployment } = activation;
  // Whatever is missing for the Cloud job is refused before the controller is changed.
  if (deployment) cloudAt((await readDeployment(deployment)).cloud);

  let isWaiting = false;
  const controller = await diagnose("controller", async () => {
    const handed = await handToController(activation);
    isWaiting = handed.isWaiting;
    return handed.detail;
  });
  if (controller.result !== "ok" || isWaiting) return [controller];

  const automation = deployment
    ? await diagnose("automation", () => handToAutomation(deployment, activation))
    : unchecked("automation", "there is no deployment.json");
  const fix = "Check that `assay publish --follow` runs and trusts this owner's key, then activate again.";
  return [controller, automation, await diagnose("publisher", () => waitForPublisher(activation), fix)];
}
