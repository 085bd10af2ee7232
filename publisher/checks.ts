/** The text of a commit's check and of the daily check. */
import type { Source } from "../evidence-schema/candidate.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import type { Check } from "../github/check-runs.ts";
import { failuresAmong } from "../reports/failures.ts";
import { block, causeBlock, list, ruleBlock } from "../reports/markdown.ts";
import { brokenPromises, describeContract } from "../reports/summary.ts";
import type { CommitStatus, JudgedAttempt } from "./commit-status.ts";
import { comparisonParagraphs } from "./comparison-text.ts";
import type { Day } from "./days.ts";

/** These are two checks, so that a bad day cannot erase a commit's verdict. */
const VERDICT_CHECK = "assay";
const DAILY_CHECK = "assay daily";
/** Nothing proves that a published package was built from its tag's commit, so its verdict is not that commit's. */
const PACKAGE_CHECK = "assay package";

const GAP_BYTES = 1000;

export const CONCLUSIONS = { pass: "success", fail: "failure", flaky: "failure", blocked: "action_required" } as const;

export const NEITHER_PASS_NOR_FAIL = "This is neither a pass nor a fail.";

/** How the reader of a check gets to the evidence. */
export interface EvidenceLinks {
  /** A page with the evidence, if the operator has named one. */
  readonly url?: string | undefined;
  fetchCommand(run: string): string;
  /** The address of a run's HTML report, if a service has one. */
  reportUrl(run: string, seal: string | undefined): string | undefined;
}

/** What the gate adds to the text of a commit's check. */
interface GateAdditions {
  readonly notes: readonly string[];
  /** How the base alone does on a rule. */
  onBase(rule: RuleVerdict): string;
}

function reportLink(url: string | undefined): string[] {
  return url ? [`[Open the report](<${url}>), with the timeline of each scenario.`] : [];
}

function attemptBlock({ logged, verdict, failed, waiver }: JudgedAttempt): string {
  const result = [verdict.result, ...new Set(verdict.blockers.map(({ code }) => code))].join(", ");
  return block(["run", logged.run], ["result", result], ["failed", failed.join(", ")], ["waived", waiver?.reason]);
}

function evidenceBlock({ commit, shown: { logged, verdict, archive } }: CommitStatus, links: EvidenceLinks): string {
  const git = verdict.source?.kind === "git" ? verdict.source : undefined;
  return block(
    ["run", logged.run],
    ["where", links.url ?? links.fetchCommand(logged.run)],
    ["sha256", archive],
    ["merge", git?.merge ? commit : undefined],
    ["tree", git?.tree],
    ["image", verdict.source?.kind === "image" ? verdict.candidate?.revision : undefined],
    ["artifact", verdict.candidate?.artifact ?? undefined],
    ["approval", verdict.approval],
    ["contract", describeContract(verdict)],
    ["package", verdict.package],
    ["bundle", verdict.bundle],
    ["configuration", verdict.configuration],
    ["seal", verdict.seal],
  );
}

function titleOf({ result, causes }: CommitStatus, required: number, failing: number): string {
  switch (result) {
    case "pass":
      return `Pass: all ${required} required rules hold`;
    case "fail":
      return `Fail: ${failing} of ${required} required rules failed`;
    case "flaky":
      return "Flaky: it passed, but the same source has failed too";
    case "blocked":
      return `Blocked: ${causes[0]?.code}`;
  }
}

export function verdictCheck(status: CommitStatus, links: EvidenceLinks, gate?: GateAdditions): Check {
  const { commit, result, causes, shown, attempts, gaps } = status;
  const rules = shown.verdict.scenarios.flatMap((scenario) => scenario.rules);
  const required = rules.filter((rule) => rule.status === "required");
  const failing = failuresAmong(required);
  const memoryKills = attempts.filter(({ verdict }) =>
    verdict.blockers.some(({ code }) => code === "memory-cap"),
  ).length;
  const report = links.reportUrl(shown.logged.run, shown.verdict.seal);

  let title = titleOf(status, required.length, failing.length);
  const paragraphs: string[] = [];
  if (result === "blocked") paragraphs.push(NEITHER_PASS_NOR_FAIL);
  // One kill may be chance. Two say something about the source.
  if (memoryKills > 1) {
    title += " (over the memory cap again and again)";
    paragraphs.push(
      `**Finding:** the memory cap has ended ${memoryKills} runs of this source. It needs more memory than is approved.`,
    );
  }
  paragraphs.push(...reportLink(report), ...list("Why", causes.map(causeBlock)));
  const ruleBlocks = failing.map((rule) => ruleBlock(rule, ["on the base", gate?.onBase(rule)]));
  paragraphs.push(...list("Failing rules", ruleBlocks));
  if (gate) paragraphs.push(...gate.notes);
  if (rules.length > 0) paragraphs.push(brokenPromises(rules).trim() || "0 proposed rules failed without counting.");
  if (attempts.length > 1)
    paragraphs.push(...list("Attempts at this source tree", attempts.map(attemptBlock).reverse()));
  const gapBlocks = gaps.map(({ at, reason }) => block(["accepted", at], ["reason", reason]));
  paragraphs.push(...list("The owner has accepted that the attempt log lost entries", gapBlocks, GAP_BYTES));
  paragraphs.push("### Evidence", evidenceBlock(status, links));

  return {
    name: VERDICT_CHECK,
    head_sha: commit,
    external_id: "verdict",
    conclusion: CONCLUSIONS[result],
    details_url: report ?? links.url,
    output: { title, summary: paragraphs.join("\n\n") },
  };
}

export function packageCheck(
  status: CommitStatus,
  { version, cutOff }: Extract<Source, { kind: "release" }>,
  taggedCommit: string,
  links: EvidenceLinks,
): Check {
  const { output, ...check } = verdictCheck(status, links);
  const about = [
    "This is about the published package, as the package index gives it. It says nothing of this commit's source.",
    block(["package", status.shown.verdict.package], ["version", version], ["dependencies", `as of ${cutOff}`]),
  ];
  return {
    ...check,
    name: PACKAGE_CHECK,
    head_sha: taggedCommit,
    external_id: status.commit,
    output: { title: `The published package. ${output.title}`, summary: [...about, output.summary].join("\n\n") },
  };
}

export function dailyCheck(
  { day, result, causes, run, seal, sinceEarlier }: Day,
  commit: string,
  links: EvidenceLinks,
): Check {
  const report = run ? links.reportUrl(run, seal) : undefined;
  const title = result === "blocked" ? `${day}: blocked (${causes[0]?.code})` : `${day}: ${result}`;
  const paragraphs = [
    `This is how the day's run went. The commit's own verdict, if it has one, is in the check "${VERDICT_CHECK}".`,
    ...list("Why", causes.map(causeBlock)),
    ...reportLink(report),
    ...(sinceEarlier ? comparisonParagraphs(sinceEarlier.comparison, `the run of ${sinceEarlier.day}`) : []),
  ];
  if (run) paragraphs.push(block(["run", run], ["evidence", links.url ?? links.fetchCommand(run)]));
  return {
    name: DAILY_CHECK,
    head_sha: commit,
    external_id: `day ${day}`,
    conclusion: CONCLUSIONS[result],
    details_url: report ?? links.url,
    output: { title, summary: paragraphs.join("\n\n") },
  };
}
