import { existsSync, writeFileSync } from "node:fs";
import type { Command } from "commander";
import { type Deployment, deploy, inspect, type PackedAutomation, setEnabled } from "../../automation/deployment.ts";
import { cloudAt, packAutomation, readDeployment, writeDeployment } from "../../automation/operator.ts";
import { TOKEN_SECRET } from "../../automation/settings.ts";
import { ADVICE, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { parsePublicKey, publicPem } from "../../evidence-schema/keys.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { DAILY } from "../../service/api/calendar.ts";
import { dispatch } from "../../tools/jobs/jobs.ts";
import { type ControllerOptions, controllerOptions, serviceOf } from "../flags/connection.ts";
import { DEPLOYMENT_FILE, nonEmpty, repeatable, safeUrl } from "../flags/values.ts";
import { type JobOptions, showJob } from "../job.ts";
import { EXIT, print, printJson } from "../output.ts";

interface Noted {
  readonly deployment: string;
  readonly json?: boolean;
}

interface Packing {
  readonly controller: string;
  readonly approval: string;
  readonly trust: string[];
  readonly bundle?: string;
}

const CLOUD = "https://app.all-hands.dev";

function packingOptions(command: Command): Command {
  return command
    .requiredOption("--controller <URL>", "the public address of `assay serve`", safeUrl)
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key (repeatable)", repeatable)
    .option("--approval <FILE>", "whose bundle is packed", nonEmpty, "approval.json")
    .option("--bundle <FILE>", "that bundle, if it is not in this machine's store", nonEmpty);
}

async function pack(options: Packing, name: string): Promise<PackedAutomation> {
  const owners = await readTrust(options.trust);
  const { predicate } = await readApproval(options.approval, owners);
  const bundle = approvedBundle(predicate.bundle, options.bundle ? await readBundle(options.bundle) : undefined);
  return packAutomation(name, bundle, { controller: options.controller, owners: owners.map(publicPem) });
}

function describe({ name, id, cloud, enabled, tarball, bundle, settings }: Deployment): string[] {
  return [
    `Automation  ${name} (${id}) at ${cloud}`,
    `Schedule    ${DAILY.schedule} in ${DAILY.timezone}, ${enabled ? "enabled" : "disabled"}`,
    `Controller  ${settings.controller}`,
    `Tarball     ${tarball}`,
    `Bundle      ${bundle}`,
  ];
}

async function deployCommand(options: Packing & Noted & { cloud?: string; name?: string }): Promise<void> {
  const earlier = existsSync(options.deployment) ? await readDeployment(options.deployment) : undefined;
  const cloud = cloudAt(options.cloud ?? earlier?.cloud ?? CLOUD);
  const packed = await pack(options, options.name ?? earlier?.name ?? "assay");
  const deployment = writeDeployment(options.deployment, await deploy(cloud, packed, earlier));
  await status(options);
  const next = `Next: keep the claim token as the account's secret ${TOKEN_SECRET}, then run \`assay automation enable\`.`;
  if (!deployment.enabled && !options.json) print(next);
}

async function status({ deployment: file, json }: Noted): Promise<void> {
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

async function dispatchCommand(options: Noted & ControllerOptions & JobOptions): Promise<void> {
  const { cloud: origin, id: automation, settings } = await readDeployment(options.deployment);
  const [cloud, controller] = [cloudAt(origin), await serviceOf({ controller: settings.controller, ...options })];
  const { id } =
    (await controller.state()).jobs.find(({ here, state }) => !here && ["queued", "waiting"].includes(state)) ??
    (await controller.queue({ candidate: { kind: "followed" }, only: [], here: false }));
  const owners = settings.owners.map(parsePublicKey);
  await showJob(controller, id, owners, options, (say) => dispatch(controller, id, cloud, automation, say));
}

export function define(command: Command): void {
  command.addHelpText("after", "\nAll but `pack` need the account's key in OPENHANDS_API_KEY.");
  const noted = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .option("--deployment <FILE>", "your note of what was deployed", nonEmpty, DEPLOYMENT_FILE)
      .option("--json", "print one JSON object");

  packingOptions(command.command("pack").description("write the tarball, to look into it"))
    .option("--out <FILE>", "a new file", nonEmpty, "automation.tar.gz")
    .action(async (options: Packing & { out: string }) => {
      if (existsSync(options.out)) throw new UsageError(`${options.out} exists. Name another with --out.`);
      const { bytes } = await pack(options, "");
      writeFileSync(options.out, bytes, { flag: "wx" });
      print(`${options.out}: ${bytes.length} bytes, sha256 ${sha256(bytes)}`);
    });
  packingOptions(noted("deploy", "create or update the automation; a new one starts disabled"))
    .option("--cloud <URL>", `the automation service (default: as before, at first ${CLOUD})`, safeUrl)
    .option("--name <NAME>", "the automation's name (default: as before, at first assay)", nonEmpty)
    .action(deployCommand);
  for (const enabled of [true, false]) {
    const effect = enabled
      ? "switch the schedule on; it fires at once if it has missed a 09:00"
      : "switch the schedule off";
    noted(enabled ? "enable" : "disable", effect).action(async ({ deployment: file, json }: Noted) => {
      const earlier = await readDeployment(file);
      const deployment = writeDeployment(file, await setEnabled(cloudAt(earlier.cloud), earlier, enabled));
      if (json) printJson(deployment);
      else print(...describe(deployment));
    });
  }
  noted("status", "say whether someone has changed it or switched it off").action(status);
  controllerOptions(
    noted("dispatch", "verify the oldest queued candidate, or else retry the day; then judge it"),
    "operator",
  )
    .option("--out <DIR>", "the evidence folder, new or empty (default: evidence/RUN_ID)", nonEmpty)
    .action(dispatchCommand);
}
