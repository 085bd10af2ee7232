import type { Command } from "commander";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { nameOnGitHub } from "../../github/client.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { readTrust } from "../../platform/inputs.ts";
import { quote } from "../../platform/shell.ts";
import { ControllerReader } from "../../publisher/reader.ts";
import { branchRule, type Readiness, readiness } from "../../publisher/readiness.ts";
import { Rejudger } from "../../publisher/rejudge.ts";
import { count } from "../../reports/text.ts";
import { judgeInOwnProcess } from "../../tools/judge/judge-process.ts";
import { appId, type ControllerOptions, controllerOptions, recordsOf } from "../flags/connection.ts";
import { gitRef, period, positive, repeatable } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

interface Options extends ControllerOptions {
  readonly trust: string[];
  readonly appId: number;
  readonly branch?: string;
  readonly days?: number;
  readonly grace?: number;
  readonly json?: boolean;
}

const MAX_DAYS = 365;

function lines({ ready, days, promotable }: Readiness, command: string, gates: boolean): string[] {
  const runs = `the last ${count(days.length, "daily run")}`;
  const bad = days.filter(({ result }) => result !== "pass" && result !== "fail");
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
    : [
        `Not ready: ${bad.length} of ${runs} did not come on time with a steady verdict. The last was on ${bad.at(-1)?.day}.`,
      ];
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
  const [records, owners] = [await recordsOf(options), await readTrust(options.trust)];
  const reader = new ControllerReader(records, owners, async (held) => {
    if (held) return held;
    throw new Blocked("not-approved", `No service at ${records.address} holds an approval by this owner.`);
  });
  const facts = await reader.read(null);
  const found = await readiness(facts, new Rejudger(records, owners, findBundle, judgeInOwnProcess), {
    length,
    graceSeconds,
    now: Date.now(),
  });

  const { gate } = facts.controller;
  const rule = branchRule(options.branch ?? gate?.branch ?? "main", options.appId);
  const path = `repos/${nameOnGitHub(facts.current.predicate.repository ?? "")}/rulesets`;
  const command = `printf %s ${quote(JSON.stringify(rule))} | gh api ${path} --input -`;
  if (options.json) printJson({ ...found, rule: found.ready ? rule : null });
  else print(...lines(found, command, gate !== undefined));
  process.exitCode = found.ready ? EXIT.pass : EXIT.fail;
}

export function define(command: Command): void {
  controllerOptions(command, "operator or publisher")
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key (repeatable)", repeatable)
    .requiredOption("--app-id <NUMBER>", "the publisher's GitHub App, to which the rule is pinned", appId)
    .option("--branch <NAME>", "the branch that the rule is for (default: the gated one, or main)", gitRef)
    .option("--days <NUMBER>", "how many daily runs must have been steady (default: 14)", positive)
    .option("--grace <TIME>", "how long after 09:00 a run may have begun (default: 1h)", period)
    .option("--json", "print one JSON object")
    .action(report);
}
