/** The text of the checks of a commit and of a day. */
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import type { Check } from "../github/repository.ts";
import { block, causeBlock, list, type Row, ruleBlock } from "../reports/markdown.ts";
import { count } from "../reports/text.ts";
import type { Standing, Weighed } from "./commit-status.ts";
import type { Day } from "./days.ts";

/** The commit's verdict, and the day's. They are apart so that a bad day cannot erase a verdict. */
export const VERDICT_CHECK = "assay";
export const DAILY_CHECK = "assay daily";

export const CONCLUSIONS = { pass: "success", fail: "failure", flaky: "failure", blocked: "action_required" } as const;

function attemptBlock({ logged, verdict, failed, waiver }: Weighed): string {
  const result = [verdict.result, ...new Set(verdict.blockers.map(({ code }) => code))].join(", ");
  return block(["run", logged.run], ["result", result], ["failed", failed.join(", ")], ["waived", waiver?.reason]);
}

/** Where a reader gets the evidence: a command for a run, and a page if there is one. */
export interface Whereabouts {
  fetch(run: string): string;
  readonly url?: string | undefined;
  /** The address of a run's report, if a service has one. */
  report(run: string, seal: string | undefined): string | undefined;
}

function reportLink(url: string | undefined): string[] {
  return url ? [`[Open the report](<${url}>), with the timeline of each scenario.`] : [];
}

/** What the gate has to add. */
interface Context {
  readonly notes: readonly string[];
  onBase(rule: RuleVerdict): string;
}

export function verdictCheck(standing: Standing, where: Whereabouts, context?: Context): Check {
  const { commit, result, causes, shown, attempts } = standing;
  const { verdict, logged, archive } = shown;
  const rules = verdict.scenarios.flatMap((scenario) => scenario.rules);
  const required = rules.filter(({ status }) => status === "required");
  const failing = required.filter((rule) => rule.result === "fail");
  const proposed = rules.filter((rule) => rule.status === "proposed" && rule.result === "fail").length;
  const kills = attempts.filter((each) => each.verdict.blockers.some(({ code }) => code === "memory-cap")).length;
  const title = {
    pass: `Pass: all ${required.length} required rules hold`,
    fail: `Fail: ${failing.length} of ${required.length} required rules failed`,
    flaky: "Flaky: it passed, but the same source has failed too",
    blocked: `Blocked: ${causes[0]?.code}`,
  }[result];
  const report = where.report(logged.run, verdict.seal);
  const finding = `**Finding:** the memory cap has ended ${kills} runs of this source. It needs more memory than is approved.`;
  const summary = [
    ...(result === "blocked" ? ["This is neither a pass nor a fail."] : []),
    ...(kills > 1 ? [finding] : []),
    ...reportLink(report),
    ...list("Why", causes.map(causeBlock)),
    ...list(
      "Failing rules",
      failing.map((rule) => ruleBlock(rule, ["on the base", context?.onBase(rule)])),
    ),
    ...(context?.notes ?? []),
    ...(rules.length > 0 ? [`${count(proposed, "proposed rule")} failed without counting.`] : []),
    ...list("Attempts at this source tree", attempts.length > 1 ? attempts.map(attemptBlock).reverse() : []),
    "### Evidence",
    block(
      ["run", logged.run],
      ["where", where.url ?? where.fetch(logged.run)],
      ["sha256", archive],
      ["merge", verdict.source?.kind === "git" && verdict.source.merge ? commit : undefined],
      ["tree", verdict.source?.kind === "git" ? verdict.source.tree : undefined],
      ["image", verdict.source?.kind === "image" ? verdict.candidate?.revision : undefined],
      ["artifact", verdict.candidate?.artifact ?? undefined],
      ...(["approval", "bundle", "configuration", "seal"] as const).map((name): Row => [name, verdict[name]]),
    ),
  ];
  return {
    name: VERDICT_CHECK,
    head_sha: commit,
    external_id: "verdict",
    conclusion: CONCLUSIONS[result],
    details_url: report ?? where.url,
    output: {
      title: `${title}${kills > 1 ? " (over the memory cap again and again)" : ""}`,
      summary: summary.join("\n\n"),
    },
  };
}

export function dailyCheck({ day, result, causes, run, seal }: Day, commit: string, where: Whereabouts): Check {
  const report = run ? where.report(run, seal) : undefined;
  const summary = [
    `This is how the day's run went. The commit's own verdict, if it has one, is in the check "${VERDICT_CHECK}".`,
    ...list("Why", causes.map(causeBlock)),
    ...reportLink(report),
    ...(run ? [block(["run", run], ["evidence", where.url ?? where.fetch(run)])] : []),
  ];
  return {
    name: DAILY_CHECK,
    head_sha: commit,
    external_id: `day ${day}`,
    conclusion: CONCLUSIONS[result],
    details_url: report ?? where.url,
    output: {
      title: `${day}: ${result}${result === "blocked" ? ` (${causes[0]?.code})` : ""}`,
      summary: summary.join("\n\n"),
    },
  };
}
