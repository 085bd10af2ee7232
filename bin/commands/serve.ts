import { resolve } from "node:path";
import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { readWebhook } from "../../platform/webhook.ts";
import { Calendar } from "../../service/api/calendar.ts";
import { LATEST_RELEASE } from "../../service/follow.ts";
import { serve } from "../../service/serve.ts";
import { APPROVED_BUNDLE_FLAG, TRUST_FLAG } from "../flags/approval.ts";
import { checkPublicAddress, SETTINGS_FLAG } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import {
  GATE_FLAGS,
  gateOf,
  RETENTION_FLAGS,
  retentionOf,
  SCHEDULE_FLAGS,
  scheduleOf,
  USUAL_BUILDS,
  workers,
} from "../flags/operation.ts";
import { gitLocation, gitRef, hostPort, httpUrl, path, period } from "../flags/values.ts";
import { log } from "../output.ts";

const FLAGS = withFlags(new Command(), SETTINGS_FLAG, TRUST_FLAG, APPROVED_BUNDLE_FLAG)
  .requiredOption("--git <URL_OR_PATH>", "the approved repository", gitLocation)
  .requiredOption("--approval <FILE>", "the first approval; a later one from `assay activate` is kept", path)
  .requiredOption("--keys <DIR>", "the folder with the roles' keys and the tokens", path)
  .option("--follow <WHAT>", `a branch, or ${LATEST_RELEASE} for the highest tag such as v1.2.3`, gitRef, "main")
  .option("--poll <TIME>", "how often it looks for new commits (default: 5m, and 1m with --gate)", period)
  .option("--verify-here", "play the scenarios from this machine, and begin each day's run unasked")
  .option("--workers <N>", "how many runs go on at once; give each two cores", workers, 1)
  .option("--listen <HOST:PORT>", "where it listens (default: 127.0.0.1:8900)", hostPort)
  .option("--public-url <URL>", "the HTTPS proxy or tunnel that leads there", httpUrl)
  .option("--webhook <FILE>", "the file with the URL that is told of a silent publisher, as for Slack", path);

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, FLAGS, SCHEDULE_FLAGS, GATE_FLAGS, RETENTION_FLAGS).action(async (flags) => {
    const { follow, listen = { host: "127.0.0.1", port: 8900 }, publicUrl } = flags;
    if (flags.gate && follow === LATEST_RELEASE) throw new UsageError("--gate needs a branch to follow.");
    const gate = await gateOf(flags);
    checkPublicAddress(listen, publicUrl);
    const owners = await readTrust(flags.trust);
    const request = {
      location: flags.git,
      follow,
      pollSeconds: flags.poll ?? (gate ? 60 : 300),
      here: flags.verifyHere ?? false,
      calendar: new Calendar(scheduleOf(flags)),
      workers: flags.workers,
      retention: retentionOf(flags),
      builds: flags.keepBuilds ?? USUAL_BUILDS,
      webhook: flags.webhook && (await readWebhook(flags.webhook)),
      owners,
      approval: await readApproval(flags.approval, owners),
      bundle: flags.bundle ? await readBundle(flags.bundle) : undefined,
      keys: resolve(flags.keys),
      listen,
      publicUrl,
      gate,
      say: log,
    };
    await serve(request, interrupt);
  });
}
