/** The text of the check that gates a pull request. */
import type { Cause } from "../evidence-schema/blocked.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import type { GatedChange } from "../github/change-state.ts";
import type { Check } from "../github/check-runs.ts";
import { RETRY_COMMENT } from "../github/people.ts";
import { quote } from "../platform/shell.ts";
import { rulesIn } from "../reports/failures.ts";
import { block, causeBlock, commandBlock, list } from "../reports/markdown.ts";
import { count } from "../reports/text.ts";
import type { GateStatus } from "../service/api/formats.ts";
import { CONCLUSIONS, type EvidenceLinks, NEITHER_PASS_NOR_FAIL, verdictCheck } from "./checks.ts";
import type { CommitStatus } from "./commit-status.ts";
import { brokenProposedRules } from "./comparison.ts";
import { comparisonParagraphs } from "./comparison-text.ts";
import type { BaseResult, Outcome } from "./outcomes.ts";

/** The name differs from that of a commit's check. Otherwise a run of the head alone would open the gate. */
export const GATE_CHECK = { name: "assay gate", external_id: "gate" } as const;

const MAX_SCENARIOS_IN_COMMAND = 10;

const PENDING_TITLES = {
  queued: "Waiting for its run",
  running: "Running",
  held: "Waiting for a maintainer to ask for a run",
  unserved: "Waiting for the controller",
} as const;

export interface Subject extends GatedChange {
  /** Whether the target's approval is a successor that is not yet in force. */
  readonly isUnderSuccessor: boolean;
  readonly gate: GateStatus | undefined;
}

function describeOnBase(base: BaseResult, { id }: RuleVerdict): string {
  if (base === "awaited") return "its run is yet to end";
  if (base === "blocked") return "unknown, since its run was blocked";
  const result = rulesIn(base.verdict).find((rule) => rule.id === id)?.result;
  if (result === "pass") return "passes, so this change breaks it";
  if (result === "fail") return "fails too, without this change";
  return "unknown, since the rule could not be judged there";
}

function howToReproduce({ target, gate }: Subject, failedRules: readonly string[]): string[] {
  if (!gate) return [];
  const words = ["assay", "run", "--git", gate.location, "--commit", target.ref];
  if (target.base) words.push("--merge-into", target.base);
  // A workflow has no address, so the author takes the two files from the workflow's repository.
  if (gate.url) words.push("--terms", `${gate.url}/v1/terms/${target.approval.digest}`);
  else words.push("--terms", "approval.json", "--bundle", "bundle.json");
  const scenarios = new Set(failedRules.map((rule) => rule.split("/")[0] ?? ""));
  for (const id of [...scenarios].slice(0, MAX_SCENARIOS_IN_COMMAND)) words.push("--only", id);
  return ["### To reproduce it", commandBlock(words.map(quote).join(" "))];
}

function howToRetry({ change }: Subject): string[] {
  if (change.inMergeQueue) return [];
  return [`For a new try on the present base, comment \`${RETRY_COMMENT}\`. The Re-run button does not reach assay.`];
}

function whatWasTested({ change, target, isUnderSuccessor }: Subject): string[] {
  const keepsResult = !change.inMergeQueue && change.viaMergeQueue;
  const { version, pull } = target.approval.predicate;
  const what = change.inMergeQueue ? "The merge queue's entry for pull request" : "Pull request";
  const successor = isUnderSuccessor ? `, which becomes current when pull request ${pull} merges` : "";
  return [
    "### What was tested",
    `${what} ${change.pull}, under approval ${version}${successor}.`,
    block(["head", target.ref], ["base", target.base]),
    ...(keepsResult ? ["This result stays when the base moves. The merge queue's entry gets a run of its own."] : []),
  ];
}

function notesOn(subject: Subject, { result, shown, attempts }: CommitStatus): string[] {
  if (result === "pass") return whatWasTested(subject);
  if (result === "fail") {
    const ifMeant = "If this change of behaviour is meant, the contract's owner can approve a successor for it.";
    return [...howToReproduce(subject, shown.failed), ifMeant, ...howToRetry(subject), ...whatWasTested(subject)];
  }
  const failedInAnyAttempt = attempts.flatMap(({ failed }) => failed);
  return [...howToReproduce(subject, failedInAnyAttempt), ...howToRetry(subject), ...whatWasTested(subject)];
}

function blockedOutput(subject: Subject, causes: readonly Cause[]): Check["output"] {
  const why = list("Why", causes.map(causeBlock));
  const next = [...howToReproduce(subject, []), ...howToRetry(subject)];
  const paragraphs = [NEITHER_PASS_NOR_FAIL, ...why, ...next, ...whatWasTested(subject)];
  return { title: `Blocked: ${causes[0]?.code}`, summary: paragraphs.join("\n\n") };
}

/** The text does not name the base, so that a merge does not rewrite the check of every pull request that waits. */
function pendingOutput(pull: number, kind: keyof typeof PENDING_TITLES, causes: readonly Cause[]): Check["output"] {
  const ask = kind === "held" ? ` Its author's changes do not run unasked: \`assay queue --pull ${pull}\` asks.` : "";
  const why = list("Why", causes.map(causeBlock));
  const paragraphs = [`Pull request ${pull} has no result yet for this head and base.${ask}`, ...why];
  return { title: PENDING_TITLES[kind], summary: paragraphs.join("\n\n") };
}

function againstBase(base: BaseResult): string[] {
  if (base === "awaited") return [];
  return base === "blocked"
    ? ["The base has no verdict to compare with."]
    : comparisonParagraphs(base.comparison, "the base");
}

/** What "no regressions" makes of a check that would be green. Undefined if that check stays green. */
function objectionTo(
  subject: Subject,
  status: CommitStatus,
  base: BaseResult,
): { conclusion: Check["conclusion"]; title: string; why: string[] } | undefined {
  const applies = subject.target.approval.predicate.noRegressions && status.result === "pass";
  if (!applies || brokenProposedRules(status).length === 0) return undefined;
  const rule =
    "The run passes, but the owner has approved that a change may break no proposed rule that its base keeps.";
  const waiver = "The owner can accept this change as it is, with `assay waive` for each of its runs.";
  if (base === "awaited") return { conclusion: undefined, title: "Waiting for the base's run", why: [rule] };
  if (base === "blocked") {
    return { conclusion: CONCLUSIONS.blocked, title: "Blocked: the base has no verdict", why: [rule, waiver] };
  }
  const broken = base.comparison.regressions.map(({ id }) => id);
  if (broken.length === 0) return undefined;
  const title = `Regression: this change breaks ${count(broken.length, "proposed rule")}`;
  return { conclusion: CONCLUSIONS.fail, title, why: [rule, waiver, ...howToReproduce(subject, broken)] };
}

function judgedCheck(subject: Subject, status: CommitStatus, base: BaseResult, links: EvidenceLinks): Check {
  const notes = [...againstBase(base), ...notesOn(subject, status)];
  const check = verdictCheck(status, links, { notes, onBase: (rule) => describeOnBase(base, rule) });
  const objection = objectionTo(subject, status, base);
  if (!objection) return check;
  const { conclusion, title, why } = objection;
  return { ...check, conclusion, output: { title, summary: [...why, check.output.summary].join("\n\n") } };
}

/** Only a judged outcome can give a green check. */
export function gateCheck(subject: Subject, outcome: Outcome, links: EvidenceLinks): Check {
  const { head, pull } = subject.change;
  const identity = { ...GATE_CHECK, head_sha: head };
  if (outcome.kind === "judged") return { ...judgedCheck(subject, outcome.status, outcome.base, links), ...identity };
  if (outcome.kind === "blocked") {
    return { ...identity, conclusion: CONCLUSIONS.blocked, output: blockedOutput(subject, outcome.causes) };
  }
  return { ...identity, output: pendingOutput(pull, outcome.kind, outcome.causes) };
}

/** For an entry of the merge queue whose check is blocked. It stays pending, since any conclusion would eject it. */
export function keptPending({ output, ...check }: Check): Check {
  const advice =
    "The entry keeps its place, in case the set-up is at fault. If its own code is, as when it does not build, take it out of the queue.";
  return {
    ...check,
    conclusion: undefined,
    output: { title: `Waiting. ${output.title}`, summary: `${advice}\n\n${output.summary}` },
  };
}
