/** The operator's side of the automation: its tarball, its account, and the note of what was deployed. */
import { existsSync, readFileSync } from "node:fs";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { replaceOwnFile } from "../platform/files.ts";
import { readText } from "../platform/inputs.ts";
import { built } from "../platform/places.ts";
import { Cloud } from "./cloud.ts";
import { checkDeployed, Deployment, deploy, type PackedAutomation } from "./deployment.ts";
import type { Settings } from "./settings.ts";
import { packTarball } from "./tarball.ts";

export function cloudAt(origin: string): Cloud {
  const key = process.env.OPENHANDS_API_KEY?.trim() ?? "";
  const fitsInHeader = /^[!-~]+$/.test(key);
  if (!fitsInHeader) throw new UsageError("Set OPENHANDS_API_KEY to a key of the account that runs the automation.");
  return new Cloud(origin, key);
}

export async function packAutomation(name: string, bundle: Buffer, settings: Settings): Promise<PackedAutomation> {
  const bytes = await packTarball(readFileSync(built("programs/automation.mjs")), bundle, settings);
  return { name, settings, bundle: sha256(bundle), bytes };
}

export async function readDeployment(path: string): Promise<Deployment> {
  if (!existsSync(path)) throw new UsageError(`There is no ${path}. \`assay automation deploy\` writes it.`);
  try {
    return Deployment.parse(JSON.parse(await readText(path)));
  } catch (error) {
    throw new UsageError(`${path} is not what \`assay automation deploy\` wrote: ${messageOf(error)}`);
  }
}

export function writeDeployment(path: string, deployment: Deployment): Deployment {
  replaceOwnFile(path, `${JSON.stringify(deployment, null, 2)}\n`, deployment.format);
  return deployment;
}

/** Deploys again with another bundle and other owners' keys. All else stays as it was. */
export async function redeploy(path: string, bundle: Buffer, owners: string[]): Promise<Deployment> {
  const earlier = await readDeployment(path);
  const next = await packAutomation(earlier.name, bundle, { ...earlier.settings, owners });
  const cloud = cloudAt(earlier.cloud);
  const deployment = writeDeployment(path, await deploy(cloud, next, earlier));
  await checkDeployed(cloud, deployment);
  return deployment;
}
