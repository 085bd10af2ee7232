import { setTimeout } from "node:timers/promises";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import { readApproval, readTrust } from "../../platform/inputs.ts";
import { readWebhook } from "../../platform/webhook.ts";
import type { Round } from "../../publisher/round.ts";
import { runNamedBy } from "../../tools/publish/named-run.ts";
import { asOnlyFollower, type DoRound, openPublisher, type PublisherSettings } from "../../tools/publish/publishing.ts";
import { LocalRecords } from "../../tools/runs/local-records.ts";
import { TRUST_FLAG } from "../flags/approval.ts";
import { APP_FLAGS, appOf, recordsOf, SERVICE_FLAGS } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { SCHEDULE_FLAGS, scheduleOf } from "../flags/operation.ts";
import { httpUrl, path, period } from "../flags/values.ts";
import { EXIT, log, print, printJson } from "../output.ts";

function day(value: string): number {
  const time = Date.parse(`${value}T00:00:00Z`);
  // The parser moves a day such as 31 February into March.
  const isRealDay = time > 0 && new Date(time).toISOString().startsWith(`${value}T`);
  if (!isRealDay) throw new InvalidArgumentError("Give a date such as 2027-01-31.");
  return time;
}

const FLAGS = withFlags(new Command(), TRUST_FLAG, SERVICE_FLAGS, APP_FLAGS, SCHEDULE_FLAGS)
  .option("--approval <FILE>", "the current approval; a later one from the service is kept", path, "approval.json")
  .option("--dry-run", "print what it would post, and change nothing")
  .option("--json", "print one JSON object")
  .option("--follow", "go on, and post each result as it comes")
  .option("--gate", 'post the check "assay gate" on the pull requests into --branch, and on its merge queue')
  .option("--poll <TIME>", "how often it looks (default: 1m)", period)
  .option("--grace <TIME>", "how long after its time the day's run must be over (default: 1h)", period)
  .option("--since <DATE>", "the first day on which a run is expected (default: from the first use)", day)
  .option("--evidence-url <URL>", "a page with the evidence, for checks to link to", httpUrl)
  .option("--webhook <FILE>", "the file with the URL that gets the notices, as for Slack", path);
type Flags = FlagsOf<typeof FLAGS>;

function lines({ checks, notices, troubles, isHeldBack }: Round, dryRun = false): string[] {
  const posts = checks.flatMap(({ name, head_sha, conclusion, output }) => [
    `${dryRun ? "Would post" : "Posted"} "${name}" on ${head_sha}: ${conclusion ?? "pending"}. ${output.title}`,
    ...(dryRun ? ["", ...output.summary.split("\n"), ""] : []),
  ]);
  const flaws = troubles
    .map(withAdvice)
    .flatMap(({ code, reason, advice }) => [`${code}: ${reason}`, `  What to do: ${advice}`]);
  const heldBack = isHeldBack
    ? ["Some checks wait for a later round, to stay within GitHub's limit for the hour."]
    : [];
  return [...posts, ...notices.flatMap((notice) => notice.split("\n")), ...flaws, ...heldBack];
}

function statusOf({ checks, troubles }: Round): number {
  const conclusions = checks.map(({ conclusion }) => conclusion);
  if (troubles.length > 0) return EXIT.blocked;
  if (conclusions.includes("failure")) return EXIT.fail;
  return conclusions.includes("action_required") ? EXIT.blocked : EXIT.pass;
}

function show(round: Round, { dryRun, json }: Flags): void {
  const { checks, notices, troubles, isHeldBack } = round;
  const text = lines(round, dryRun);
  if (json) printJson({ posted: !dryRun, checks, notices, blockers: troubles.map(withAdvice), heldBack: isHeldBack });
  else print(...(text.length > 0 ? text : ["There is nothing new to post."]));
  process.exitCode = statusOf(round);
}

async function keepFollowing(
  doRound: DoRound,
  { records, dryRun }: PublisherSettings,
  pollSeconds: number,
): Promise<void> {
  log(`Following ${records.address}`);
  let said = "";
  for (;;) {
    const round = await doRound([]);
    const text = lines(round, dryRun);
    // A trouble that lasts is said once.
    if (text.join() !== said) for (const line of text) log(line);
    said = text.join();
    if (!round.hasMore) await setTimeout(pollSeconds * 1000);
  }
}

/** Gives the last round, with what all the rounds have posted and told. */
async function untilNoMore(doRound: DoRound, runs: string[]): Promise<Round> {
  const round = await doRound(runs);
  if (!round.hasMore) return round;
  const rest = await untilNoMore(doRound, runs);
  return { ...rest, checks: [...round.checks, ...rest.checks], notices: [...round.notices, ...rest.notices] };
}

async function publish(names: string[], options: Flags): Promise<void> {
  const { follow, poll = 60, grace = 3600, since, branch, dryRun = false, evidenceUrl, gate } = options;
  if (follow && (names.length > 0 || options.json)) throw new UsageError("--follow takes no runs, and no --json.");
  const app = await appOf(options);
  if (!app && !dryRun) throw new UsageError("Give --app-id and --app-key, or --dry-run.");
  const records = await recordsOf(options);
  const hasGate = !(records instanceof LocalRecords) || records.workflowPlan() !== undefined;
  if (gate && !(app && hasGate)) throw new UsageError("--gate needs --controller, --app-id and --app-key.");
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
    records,
    schedule: scheduleOf(options),
    approval: await readApproval(options.approval, owners),
    webhook: options.webhook && (await readWebhook(options.webhook)),
  };
  const doRound = await openPublisher(request);
  if (follow) return asOnlyFollower(request, () => keepFollowing(doRound, request, poll));
  const runs = await Promise.all(names.map((name) => runNamedBy(name, owners)));
  show(await untilNoMore(doRound, runs), options);
}

export function define(command: Command): void {
  withFlags(command, FLAGS)
    .argument("[RUN...]", "ids or evidence; without any, all that is new in the log, and the day's check")
    .action(publish);
}
