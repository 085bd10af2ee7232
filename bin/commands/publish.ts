import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { type Command, InvalidArgumentError } from "commander";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { readEvidence } from "../../evidence-schema/read.ts";
import { isSafeForKeys } from "../../evidence-schema/ticket.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { readApproval, readText, readTrust } from "../../platform/inputs.ts";
import type { Round } from "../../publisher/round.ts";
import { judgeInOwnProcess } from "../../tools/judge/judge-process.ts";
import { openPublisher, type PublisherSettings } from "../../tools/publish/publishing.ts";
import {
  type AppOptions,
  appOf,
  appOptions,
  type ControllerOptions,
  controllerOptions,
  recordsOf,
} from "../flags/connection.ts";
import { httpUrl, nonEmpty, period, repeatable } from "../flags/values.ts";
import { EXIT, log, print, printJson } from "../output.ts";

interface Options extends ControllerOptions, AppOptions {
  readonly approval: string;
  readonly trust: string[];
  readonly follow?: boolean;
  readonly gate?: boolean;
  readonly poll?: number;
  readonly grace?: number;
  readonly since?: number;
  readonly webhook?: string;
  readonly evidenceUrl?: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

function day(value: string): number {
  const time = Date.parse(`${value}T00:00:00Z`);
  if (!time || !new Date(time).toISOString().startsWith(`${value}T`))
    throw new InvalidArgumentError("Give a date such as 2027-01-31.");
  return time;
}

async function readWebhook(path: string): Promise<string> {
  const url = (await readText(path)).trim();
  if (/^https?:\/\/[^\s@]+$/.test(url) && URL.canParse(url) && isSafeForKeys(url)) return url;
  throw new UsageError(`${path} must hold one https URL, and nothing else.`);
}

/** Evidence only names its run. What is judged is the controller's own copy, with every other attempt. */
async function runOf(name: string, { owners }: PublisherSettings): Promise<string> {
  if (!existsSync(name)) return name;
  const { run, blockers } = await judgeInOwnProcess(await readEvidence(name), { owners, bundle: findBundle });
  if (run) return run;
  throw new Blocked("unpublishable", `${name} is not of a run that this owner approved. ${blockers[0]?.reason}`);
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

function show(round: Round, { dryRun, json }: Options): void {
  const { checks, notices, troubles } = round;
  const text = lines(round, dryRun);
  if (json) printJson({ posted: !dryRun, checks, notices, blockers: troubles.map(withAdvice) });
  else print(...(text.length > 0 ? text : ["There is nothing new to post."]));
  const has = (conclusion: string): boolean => checks.some((check) => check.conclusion === conclusion);
  process.exitCode =
    troubles.length > 0 ? EXIT.blocked : has("failure") ? EXIT.fail : has("action_required") ? EXIT.blocked : EXIT.pass;
}

async function publish(names: string[], options: Options): Promise<void> {
  const { follow, poll = 60, grace = 3600, since, branch, dryRun = false, evidenceUrl, gate } = options;
  if (follow && (names.length > 0 || options.json)) throw new UsageError("--follow takes no runs, and no --json.");
  const app = await appOf(options);
  if (!app && !dryRun) throw new UsageError("Give --app-id and --app-key, or --dry-run.");
  if (gate && !(app && options.controller)) throw new UsageError("--gate needs --controller, --app-id and --app-key.");
  const owners = await readTrust(options.trust);
  const request: PublisherSettings = {
    ...{ owners, app, branch, gate, graceSeconds: grace, since, dryRun, evidenceUrl, say: log },
    records: await recordsOf(options),
    approval: await readApproval(options.approval, owners),
    webhook: options.webhook && (await readWebhook(options.webhook)),
  };
  const round = await openPublisher(request);
  if (!follow) return show(await round(await Promise.all(names.map((name) => runOf(name, request)))), options);

  log(`Following ${request.records.address}`);
  for (let said = ""; ; await setTimeout(poll * 1000)) {
    const text = lines(await round([]), dryRun);
    // A trouble that lasts is said once.
    if (text.join() !== said) for (const line of text) log(line);
    said = text.join();
  }
}

export function define(command: Command): void {
  command
    .argument("[RUN...]", "ids or evidence; without any, all that is new in the log, and the day's check")
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key (repeatable)", repeatable)
    .option(
      "--approval <FILE>",
      "the current approval; a later one from the controller is kept",
      nonEmpty,
      "approval.json",
    )
    .option("--dry-run", "print what it would post, and change nothing")
    .option("--json", "print one JSON object")
    .optionsGroup("The controller (without one, this machine's):");
  controllerOptions(command, "publisher")
    .option("--follow", "go on, and post each result as it comes")
    .option("--gate", 'post the check "assay gate" on the pull requests into --branch, and on its merge queue')
    .option("--poll <TIME>", "how often it looks (default: 1m)", period)
    .option("--grace <TIME>", "how long after 09:00 the day's run must be over (default: 1h)", period)
    .option("--since <DATE>", "the first day on which a run is expected (default: from the first use)", day)
    .option("--evidence-url <URL>", "a page with the evidence, for checks to link to", httpUrl)
    .option("--webhook <FILE>", "the file with the URL that gets the notices, as for Slack", nonEmpty);
  appOptions(command).action(publish);
}
