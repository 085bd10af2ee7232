/** Deploys the automation to OpenHands Cloud, and checks that Cloud still has what was deployed. */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { Blocked } from "../evidence-schema/blocked.ts";
import { Digest, sha256 } from "../evidence-schema/digest.ts";
import { Calendar, Schedule } from "../service/api/calendar.ts";
import type { Automation, Cloud } from "./cloud.ts";
import { Settings, TARBALL, TIMEOUT_SECONDS } from "./settings.ts";

/** The operator's own note of what was deployed. Anyone with the account's key can change the automation, but not this note. */
export const Deployment = z.object({
  format: z.literal("assay.deployment/1"),
  cloud: z.url(),
  id: z.uuid(),
  name: z.string(),
  settings: Settings,
  /** Absent for the usual schedule. */
  schedule: Schedule.optional(),
  bundle: Digest,
  tarball: Digest,
  enabled: z.boolean(),
});
export type Deployment = z.infer<typeof Deployment>;

type Named = Pick<Deployment, "name" | "schedule">;

function definitionOf({ name, schedule }: Named): Record<string, unknown> {
  const calendar = new Calendar(schedule);
  const trigger = { type: "cron", schedule: calendar.cron, timezone: calendar.schedule.zone };
  return { name, trigger, entrypoint: `bash ${TARBALL.entry}`, timeout: TIMEOUT_SECONDS, keep_alive: false };
}

/** Cloud keeps no digest of an upload, so the bytes are fetched and hashed. `tarball` is the expected digest. */
async function differences(cloud: Cloud, found: Automation, named: Named, tarball: string): Promise<string[]> {
  const stored = await cloud.tarball(found);
  const actual: Record<string, unknown> = { ...found, tarball: stored ? sha256(stored) : found.tarball_path };
  const wanted: Record<string, unknown> = { ...definitionOf(named), tarball };
  return Object.keys(wanted)
    .filter((field) => !isDeepStrictEqual(actual[field], wanted[field]))
    .map((field) => `Its ${field} is ${JSON.stringify(actual[field])}, not ${JSON.stringify(wanted[field])}.`);
}

function describeSwitch({ enabled, disabled_reason }: Automation): string {
  if (enabled) return "It has been switched on.";
  return disabled_reason ? `It has been switched off: ${disabled_reason}` : "It has been switched off.";
}

/** One sentence for each way in which the automation differs from what was deployed. */
export async function inspect(cloud: Cloud, deployment: Deployment): Promise<string[]> {
  const { id, tarball, enabled } = deployment;
  const found = await cloud.get(id);
  if (!found) return ["It has been deleted."];
  const changes = await differences(cloud, found, deployment, tarball);
  if (found.enabled !== enabled) changes.push(describeSwitch(found));
  return changes;
}

function notAsDeployed(changes: readonly string[]): Blocked {
  return new Blocked("automation-changed", `The automation is not as it was deployed. ${changes.join(" ")}`);
}

export async function checkDeployed(cloud: Cloud, deployment: Deployment): Promise<void> {
  const changes = await inspect(cloud, deployment);
  if (changes.length > 0) throw notAsDeployed(changes);
}

/** Only an unchanged automation is switched on. Switching off must work whatever has become of the automation. */
export async function setEnabled(cloud: Cloud, deployment: Deployment, enabled: boolean): Promise<Deployment> {
  const found = await cloud.get(deployment.id);
  if (enabled) await checkDeployed(cloud, { ...deployment, enabled: found?.enabled ?? false });
  if (found) {
    await cloud.change(found.id, { enabled });
    const readBack = await cloud.get(found.id);
    if (readBack?.enabled !== enabled) throw notAsDeployed(["It did not take the switch."]);
  }
  return { ...deployment, enabled };
}

export interface PackedAutomation extends Pick<Deployment, "name" | "schedule" | "settings" | "bundle"> {
  /** The tarball. */
  readonly bytes: Buffer;
}

/** The automation that the operator's note names, or else the only automation with this name. */
async function findDeployed(
  cloud: Cloud,
  name: string,
  earlier: Deployment | undefined,
): Promise<Automation | undefined> {
  const noted = earlier ? await cloud.get(earlier.id) : undefined;
  if (noted) return noted;
  const named = await cloud.named(name);
  if (named.length > 1) throw new Blocked("automation-changed", `${named.length} automations are named ${name}.`);
  return named[0];
}

/** Gives the automation's id. Nothing is uploaded if nothing differs. */
async function createOrUpdate(
  cloud: Cloud,
  packed: PackedAutomation,
  found: Automation | undefined,
  enabled: boolean,
): Promise<string> {
  const { name, bytes } = packed;
  if (found) {
    const changes = await differences(cloud, found, packed, sha256(bytes));
    if (changes.length === 0) return found.id;
  }
  const definition = { ...definitionOf(packed), tarball_path: await cloud.upload(name, bytes) };
  const stored = found ? await cloud.change(found.id, definition) : await cloud.create({ ...definition, enabled });
  // Some versions of Cloud's service enable every new automation.
  if (stored.enabled !== enabled) await cloud.change(stored.id, { enabled });
  return stored.id;
}

/** A new automation starts disabled. An existing automation stays on or off. */
export async function deploy(
  cloud: Cloud,
  packed: PackedAutomation,
  earlier: Deployment | undefined,
): Promise<Deployment> {
  const { name, schedule, settings, bundle, bytes } = packed;
  const found = await findDeployed(cloud, name, earlier);
  const enabled = found?.enabled ?? false;
  const id = await createOrUpdate(cloud, packed, found, enabled);
  const deployment: Deployment = {
    format: "assay.deployment/1",
    cloud: cloud.origin,
    id,
    name,
    schedule,
    settings,
    bundle,
    tarball: sha256(bytes),
    enabled,
  };
  await checkDeployed(cloud, deployment);
  // The note keeps what the operator chose. If someone else has switched the automation, `status` must go on saying so.
  return earlier?.id === id ? { ...deployment, enabled: earlier.enabled } : deployment;
}
