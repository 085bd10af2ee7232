import { existsSync, writeFileSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import { type Deployment, deploy, inspect, type PackedAutomation, setEnabled } from "../../automation/deployment.ts";
import { cloudAt, packAutomation, readDeployment, writeDeployment } from "../../automation/operator.ts";
import { TOKEN_SECRET } from "../../automation/settings.ts";
import { ADVICE, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { parsePublicKey, publicPem } from "../../evidence-schema/keys.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { Calendar } from "../../service/api/calendar.ts";
import { awaitsClaim } from "../../service/api/formats.ts";
import { dispatch } from "../../tools/jobs/jobs.ts";
import { APPROVED_BUNDLE_FLAG, TRUST_FLAG } from "../flags/approval.ts";
import { DEPLOYMENT_FILE, SERVICE_FLAGS, type ServiceFlags, serviceOf } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { SCHEDULE_FLAGS, scheduleOf } from "../flags/operation.ts";
import { nonEmpty, path, safeUrl } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";
import { showJob } from "../show/job.ts";

const CLOUD = "https://app.all-hands.dev";

const DEPLOYMENT_FLAGS = new Command()
  .option("--deployment <FILE>", "your note of what was deployed", path, DEPLOYMENT_FILE)
  .option("--json", "print one JSON object");
type DeploymentFlags = FlagsOf<typeof DEPLOYMENT_FLAGS>;

const PACKING_FLAGS = withFlags(new Command(), TRUST_FLAG, APPROVED_BUNDLE_FLAG)
  .requiredOption("--controller <URL>", "the public address of `assay serve`", safeUrl)
  .option("--approval <FILE>", "whose bundle is packed", path, "approval.json");
type PackingFlags = FlagsOf<typeof PACKING_FLAGS>;

async function pack(options: PackingFlags, name: string): Promise<PackedAutomation> {
  const owners = await readTrust(options.trust);
  const { predicate } = await readApproval(options.approval, owners);
  const bundle = approvedBundle(predicate.bundle, options.bundle ? await readBundle(options.bundle) : undefined);
  return packAutomation(name, bundle, { controller: options.controller, owners: owners.map(publicPem) });
}

function describe({ name, id, cloud, enabled, tarball, bundle, settings, schedule }: Deployment): string[] {
  const calendar = new Calendar(schedule);
  return [
    `Automation  ${name} (${id}) at ${cloud}`,
    `Schedule    ${calendar.cron} in ${calendar.schedule.zone}, ${enabled ? "enabled" : "disabled"}`,
    `Controller  ${settings.controller}`,
    `Tarball     ${tarball}`,
    `Bundle      ${bundle}`,
  ];
}

async function deployCommand(
  options: PackingFlags & DeploymentFlags & FlagsOf<typeof SCHEDULE_FLAGS> & { cloud?: string; name?: string },
): Promise<void> {
  const earlier = existsSync(options.deployment) ? await readDeployment(options.deployment) : undefined;
  const cloud = cloudAt(options.cloud ?? earlier?.cloud ?? CLOUD);
  const packed = await pack(options, options.name ?? earlier?.name ?? "assay");
  const schedule = scheduleOf(options, earlier?.schedule);
  const deployment = writeDeployment(options.deployment, await deploy(cloud, { ...packed, schedule }, earlier));
  await status(options);
  const next = `Next: keep the claim token as the account's secret ${TOKEN_SECRET}, then run \`assay automation enable\`.`;
  if (!deployment.enabled && !options.json) print(next);
}

async function status({ deployment: file, json }: DeploymentFlags): Promise<void> {
  const deployment = await readDeployment(file);
  const cloud = cloudAt(deployment.cloud);
  const changes = await inspect(cloud, deployment);
  const runs = (await cloud.get(deployment.id)) ? (await cloud.runs(deployment.id)).slice(0, 5) : [];
  if (changes.length > 0) process.exitCode = EXIT.blocked;
  if (json) return printJson({ ok: changes.length === 0, changes, deployment, runs });
  print(
    ...describe(deployment),
    ...runs.map((run) => `Run         ${run.created_at} ${run.status} ${run.error_detail ?? run.current_phase ?? ""}`),
    ...changes.map((change) => `✗ ${change}`),
    changes.length > 0
      ? `What to do: ${ADVICE["automation-changed"]}`
      : "✓ Its definition and its stored bytes are as they were deployed.",
  );
}

async function dispatchCommand(options: DeploymentFlags & ServiceFlags & { out?: string }): Promise<void> {
  const { cloud: origin, id: automation, settings } = await readDeployment(options.deployment);
  const cloud = cloudAt(origin);
  const controller = await serviceOf({ controller: settings.controller, ...options });
  const { id } =
    (await controller.state()).jobs.find(awaitsClaim) ??
    (await controller.queue({ candidate: { kind: "followed" }, only: [], here: false }));
  const owners = settings.owners.map(parsePublicKey);
  await showJob(controller, id, owners, options, (say) => dispatch(controller, id, cloud, automation, say));
}

async function writeTarball(flags: PackingFlags & { out: string }): Promise<void> {
  if (existsSync(flags.out)) throw new UsageError(`${flags.out} exists. Name another with --out.`);
  const { bytes } = await pack(flags, "");
  writeFileSync(flags.out, bytes, { flag: "wx" });
  print(`${flags.out}: ${bytes.length} bytes, sha256 ${sha256(bytes)}`);
}

async function switchSchedule({ deployment: file, json }: DeploymentFlags, enabled: boolean): Promise<void> {
  const earlier = await readDeployment(file);
  const deployment = writeDeployment(file, await setEnabled(cloudAt(earlier.cloud), earlier, enabled));
  if (json) printJson(deployment);
  else print(...describe(deployment));
}

export function define(command: Command): void {
  command.addHelpText("after", "\nAll but `pack` need the account's key in OPENHANDS_API_KEY.");
  withFlags(command.command("pack"), PACKING_FLAGS)
    .description("write the job's tarball, to look into it")
    .option("--out <FILE>", "a new file", path, "automation.tar.gz")
    .action(writeTarball);
  withFlags(command.command("deploy"), DEPLOYMENT_FLAGS, PACKING_FLAGS, SCHEDULE_FLAGS)
    .description("create or update the job; a new job starts disabled")
    .option("--cloud <URL>", `the automation service (default: as before, at first ${CLOUD})`, safeUrl)
    .option("--name <NAME>", "the job's name (default: as before, at first assay)", nonEmpty)
    .action(deployCommand);
  withFlags(command.command("enable"), DEPLOYMENT_FLAGS)
    .description("switch the schedule on; it fires at once if it has missed a day's time")
    .action((flags) => switchSchedule(flags, true));
  withFlags(command.command("disable"), DEPLOYMENT_FLAGS)
    .description("switch the schedule off")
    .action((flags) => switchSchedule(flags, false));
  withFlags(command.command("status"), DEPLOYMENT_FLAGS)
    .description("say whether someone has changed the job or switched it off")
    .action(status);
  withFlags(command.command("dispatch"), DEPLOYMENT_FLAGS, SERVICE_FLAGS)
    .description("start the job now, for the oldest queued run or else the day's; then judge that run")
    .option("--out <DIR>", "the evidence folder, new or empty (default: evidence/RUN_ID)", path)
    .action(dispatchCommand);
}
