import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readTrust } from "../../platform/inputs.ts";
import { quote } from "../../platform/shell.ts";
import type { Readiness } from "../../publisher/readiness.ts";
import { branchRule, rulesetCommand } from "../../publisher/ruleset.ts";
import { count } from "../../reports/text.ts";
import { Calendar } from "../../service/api/calendar.ts";
import { readinessOf } from "../../tools/readiness/readiness.ts";
import { TRUST_FLAG } from "../flags/approval.ts";
import { GITHUB_API_FLAG, recordsOf, SERVICE_FLAGS } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { SCHEDULE_FLAGS, scheduleOf } from "../flags/operation.ts";
import { appId, gitRef, period, positive } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

const FLAGS = withFlags(new Command(), TRUST_FLAG, SERVICE_FLAGS, GITHUB_API_FLAG, SCHEDULE_FLAGS)
  .requiredOption("--app-id <NUMBER>", "the GitHub App that posts the checks, to which the rule is pinned", appId)
  .option("--branch <NAME>", "the branch that the rule is for (default: the gated one, or main)", gitRef)
  .option("--days <NUMBER>", "how many daily runs must have been steady (default: 14)", positive)
  .option("--grace <TIME>", "how long after its time a run may have begun (default: 1h)", period)
  .option("--merge-queue", "have the rule require a merge queue, so that a result outlasts a move of the base")
  .option("--json", "print one JSON object");
type Options = FlagsOf<typeof FLAGS>;

const MAX_DAYS = 365;

function whyNotReady({ days }: Readiness, length: number): string {
  const bad = days.filter(({ result }) => result !== "pass" && result !== "fail");
  if (bad.length === 0)
    return `Not ready yet: ${days.length} of the ${count(length, "day")} have passed since the first daily run.`;
  const runs = `the last ${count(days.length, "daily run")}`;
  return `Not ready: ${bad.length} of ${runs} did not come on time with a steady verdict. The last was on ${bad.at(-1)?.day}.`;
}

function lines(found: Readiness, length: number, command: string, gates: boolean): string[] {
  const { ready, days, promotable } = found;
  const runs = `the last ${count(days.length, "daily run")}`;
  const cautions = [
    ...(days.at(-1)?.result === "fail"
      ? ["The branch fails now, so only a pull request that mends it could merge."]
      : []),
    ...(gates ? [] : ["The service gates no pull requests yet: start it and the publisher with --gate first."]),
  ];
  const verdict = ready
    ? [
        `Ready: ${runs} all came on time, and none was blocked or flaky.`,
        ...cautions,
        "To make the check required:",
        `  ${command}`,
      ]
    : [whyNotReady(found, length)];
  return [
    ...days.map(({ day, result, reason = "" }) => `${day}  ${result.padEnd(7)}  ${reason}`.trimEnd()),
    "",
    ...verdict,
    "",
    `${count(promotable.length, "proposed rule")} passed on all those days${promotable.length > 0 ? ". To promote one:" : "."}`,
    ...promotable.map((id) => `  assay approve --key OWNER_KEY --require ${id}`),
  ];
}

async function report(options: Options): Promise<void> {
  const { days: length = 14, grace: graceSeconds = 3600 } = options;
  if (length > MAX_DAYS) throw new UsageError(`--days is at most ${MAX_DAYS}.`);
  const records = await recordsOf(options);
  const owners = await readTrust(options.trust);
  const calendar = new Calendar(scheduleOf(options));
  const { found, snapshot } = await readinessOf(records, owners, { length, graceSeconds, calendar });

  const { gate } = snapshot.controller;
  const rule = branchRule(options.branch ?? gate?.branch ?? "main", options.appId, options);
  const create = rulesetCommand(snapshot.current.predicate.repository ?? "", options.githubApi)
    .map(quote)
    .join(" ");
  const command = `printf %s ${quote(JSON.stringify(rule))} | ${create} --input -`;
  if (options.json) printJson({ ...found, rule: found.ready ? rule : null });
  else print(...lines(found, length, command, gate !== undefined));
  process.exitCode = found.ready ? EXIT.pass : EXIT.fail;
}

export function define(command: Command): void {
  withFlags(command, FLAGS).action(report);
}
