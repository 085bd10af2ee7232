import { setTimeout } from "node:timers/promises";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { isSafeForKeys } from "../../evidence-schema/ticket.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import { readApproval, readText, readTrust } from "../../platform/inputs.ts";
import type { Round } from "../../publisher/round.ts";
import { runNamedBy } from "../../tools/publish/named-run.ts";
import { openPublisher, type PublisherSettings } from "../../tools/publish/publishing.ts";
import { TRUST_FLAG } from "../flags/approval.ts";
import { APP_FLAGS, appOf, recordsOf, SERVICE_FLAGS } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { httpUrl, path, period } from "../flags/values.ts";
import { EXIT, log, print, printJson } from "../output.ts";

function day(value: string): number {
  const time = Date.parse(`${value}T00:00:00Z`);
  // The parser moves a day such as 31 February into March.
  const isRealDay = time > 0 && new Date(time).toISOString().startsWith(`${value}T`);
  if (!isRealDay) throw new InvalidArgumentError("Give a date such as 2027-01-31.");
  return time;
}

const FLAGS = withFlags(new Command(), TRUST_FLAG, SERVICE_FLAGS, APP_FLAGS)
  .option("--approval <FILE>", "the current approval; a later one from the service is kept", path, "approval.json")
  .option("--dry-run", "print what it would post, and change nothing")
  .option("--json", "print one JSON object")
  .option("--follow", "go on, and post each result as it comes")
  .option("--gate", 'post the check "assay gate" on the pull requests into --branch, and on its merge queue')
  .option("--poll <TIME>", "how often it looks (default: 1m)", period)
  .option("--grace <TIME>", "how long after 09:00 the day's run must be over (default: 1h)", period)
  .option("--since <DATE>", "the first day on which a run is expected (default: from the first use)", day)
  .option("--evidence-url <URL>", "a page with the evidence, for checks to link to", httpUrl)
  .option("--webhook <FILE>", "the file with the URL that gets the notices, as for Slack", path);
type Flags = FlagsOf<typeof FLAGS>;

async function readWebhook(file: string): Promise<string> {
  const url = (await readText(file)).trim();
  if (/^https?:\/\/[^\s@]+$/.test(url) && URL.canParse(url) && isSafeForKeys(url)) return url;
  throw new UsageError(`${file} must hold one https URL, and nothing else.`);
}

function lines({ checks, notices, troubles }: Round, dryRun = false): string[] {
  const posts = checks.flatMap(({ name, head_sha, conclusion, output }) => [
    `${dryRun ? "Would post" : "Posted"} "${name}" on ${head_sha}: ${conclusion ?? "pending"}. ${output.title}`,
    ...(dryRun ? ["", ...output.summary.split("\n"), ""] : []),
  ]);
  const flaws = troubles
    .map(withAdvice)
    .flatMap(({ code, reason, advice }) => [`${code}: ${reason}`, `  What to do: ${advice}`]);
  return [...posts, ...notices.flatMap((notice) => notice.split("\n")), ...flaws];
}

function statusOf({ checks, troubles }: Round): number {
  const conclusions = checks.map(({ conclusion }) => conclusion);
  if (troubles.length > 0) return EXIT.blocked;
  if (conclusions.includes("failure")) return EXIT.fail;
  return conclusions.includes("action_required") ? EXIT.blocked : EXIT.pass;
}

function show(round: Round, { dryRun, json }: Flags): void {
  const { checks, notices, troubles } = round;
  const text = lines(round, dryRun);
  if (json) printJson({ posted: !dryRun, checks, notices, blockers: troubles.map(withAdvice) });
  else print(...(text.length > 0 ? text : ["There is nothing new to post."]));
  process.exitCode = statusOf(round);
}

async function publish(names: string[], options: Flags): Promise<void> {
  const { follow, poll = 60, grace = 3600, since, branch, dryRun = false, evidenceUrl, gate } = options;
  if (follow && (names.length > 0 || options.json)) throw new UsageError("--follow takes no runs, and no --json.");
  const app = await appOf(options);
  if (!app && !dryRun) throw new UsageError("Give --app-id and --app-key, or --dry-run.");
  if (gate && !(app && options.controller)) throw new UsageError("--gate needs --controller, --app-id and --app-key.");
  const owners = await readTrust(options.trust);
  const request: PublisherSettings = {
    owners,
    app,
    branch,
    gate,
    graceSeconds: grace,
    since,
    dryRun,
    evidenceUrl,
    say: log,
    records: await recordsOf(options),
    approval: await readApproval(options.approval, owners),
    webhook: options.webhook && (await readWebhook(options.webhook)),
  };
  const round = await openPublisher(request);
  if (!follow) {
    const runs = await Promise.all(names.map((name) => runNamedBy(name, owners)));
    return show(await round(runs), options);
  }

  log(`Following ${request.records.address}`);
  let said = "";
  for (;;) {
    const text = lines(await round([]), dryRun);
    // A trouble that lasts is said once.
    if (text.join() !== said) for (const line of text) log(line);
    said = text.join();
    await setTimeout(poll * 1000);
  }
}

export function define(command: Command): void {
  withFlags(command, FLAGS)
    .argument("[RUN...]", "ids or evidence; without any, all that is new in the log, and the day's check")
    .action(publish);
}
