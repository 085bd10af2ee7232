/** Puts the automation in place, and holds what is there against what was put there. */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { Blocked } from "../evidence-schema/blocked.ts";
import { Digest, sha256 } from "../evidence-schema/digest.ts";
import { DAILY } from "../service/api/calendar.ts";
import type { Automation, Cloud } from "./cloud.ts";
import { Settings, TARBALL, TIMEOUT_SECONDS } from "./settings.ts";

/** The operator's own note of what was deployed. Anyone with the account's key can change the automation, but not this. */
export const Deployment = z.object({
  format: z.literal("assay.deployment/1"),
  cloud: z.url(),
  id: z.uuid(),
  name: z.string(),
  settings: Settings,
  bundle: Digest,
  tarball: Digest,
  enabled: z.boolean(),
});
export type Deployment = z.infer<typeof Deployment>;

function definitionOf(name: string): Record<string, unknown> {
  return { name, trigger: DAILY, entrypoint: `bash ${TARBALL.entry}`, timeout: TIMEOUT_SECONDS, keep_alive: false };
}

/** The service checks no upload and keeps no digest, so the bytes are fetched and hashed. */
async function differences(cloud: Cloud, found: Automation, name: string, tarball: string): Promise<string[]> {
  const stored = await cloud.tarball(found);
  const [actual, wanted] = [
    { ...found, tarball: stored ? sha256(stored) : found.tarball_path },
    { ...definitionOf(name), tarball },
  ] as [Record<string, unknown>, Record<string, unknown>];
  return Object.keys(wanted)
    .filter((field) => !isDeepStrictEqual(actual[field], wanted[field]))
    .map((field) => `Its ${field} is ${JSON.stringify(actual[field])}, not ${JSON.stringify(wanted[field])}.`);
}

/** How the automation differs from what was deployed. None is good. */
export async function inspect(cloud: Cloud, { id, name, tarball, enabled }: Deployment): Promise<string[]> {
  const found = await cloud.get(id);
  if (!found) return ["It has been deleted."];
  const reason = found.disabled_reason ? `: ${found.disabled_reason}` : ".";
  const switched = found.enabled ? "It has been switched on." : `It has been switched off${reason}`;
  return [...(await differences(cloud, found, name, tarball)), ...(found.enabled === enabled ? [] : [switched])];
}

function refuse(changes: readonly string[]): void {
  if (changes.length > 0)
    throw new Blocked("automation-changed", `The automation is not as it was deployed. ${changes.join(" ")}`);
}

export async function checkDeployed(cloud: Cloud, deployment: Deployment): Promise<void> {
  refuse(await inspect(cloud, deployment));
}

/** Switching it off must work whatever has become of it. */
export async function setEnabled(cloud: Cloud, deployment: Deployment, enabled: boolean): Promise<Deployment> {
  const found = await cloud.get(deployment.id);
  if (enabled) await checkDeployed(cloud, { ...deployment, enabled: found?.enabled ?? false });
  if (found) await cloud.change(found.id, { enabled });
  if (found && (await cloud.get(found.id))?.enabled !== enabled) refuse(["It did not take the switch."]);
  return { ...deployment, enabled };
}

export interface PackedAutomation extends Pick<Deployment, "name" | "settings" | "bundle"> {
  readonly bytes: Buffer;
}

async function findOwn(cloud: Cloud, name: string, earlier: Deployment | undefined): Promise<Automation | undefined> {
  const noted = earlier && (await cloud.get(earlier.id));
  const [found, ...more] = noted ? [noted] : await cloud.named(name);
  if (more.length > 0) throw new Blocked("automation-changed", `${more.length + 1} automations are named ${name}.`);
  return found;
}

/** A new one starts disabled, and one that is there stays on or off. Nothing is sent if nothing differs. */
export async function deploy(
  cloud: Cloud,
  shipment: PackedAutomation,
  earlier: Deployment | undefined,
): Promise<Deployment> {
  const { bytes, ...what } = shipment;
  const tarball = sha256(bytes);
  let found = await findOwn(cloud, what.name, earlier);
  const enabled = found?.enabled ?? false;
  if (!found || (await differences(cloud, found, what.name, tarball)).length > 0) {
    const definition = { ...definitionOf(what.name), tarball_path: await cloud.upload(what.name, bytes) };
    found = await (found ? cloud.change(found.id, definition) : cloud.create({ ...definition, enabled }));
    // Some versions of the service make every new automation active.
    if (found.enabled !== enabled) await cloud.change(found.id, { enabled });
  }
  const deployment = { format: "assay.deployment/1", cloud: cloud.origin, id: found.id, ...what, tarball } as const;
  await checkDeployed(cloud, { ...deployment, enabled });
  // If someone else has thrown the switch, `status` must go on saying so.
  return { ...deployment, enabled: earlier?.id === found.id ? earlier.enabled : enabled };
}
