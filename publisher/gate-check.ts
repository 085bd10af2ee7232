/** The text of the check that gates a pull request. */

import type { RuleVerdict, Verdict } from "../evidence-schema/verdict.ts";
import type { Change } from "../github/changes.ts";
import type { Check } from "../github/repository.ts";
import type { Target } from "../github/change-state.ts";
import { quote } from "../platform/shell.ts";
import { block, causeBlock, commandBlock, list } from "../reports/markdown.ts";
import type { ControllerState } from "../service/api/formats.ts";
import { CONCLUSIONS, verdictCheck, type Whereabouts } from "./checks.ts";
import type { Outcome } from "./outcomes.ts";

/** Not the name of a commit's verdict, or a run of the head alone would open the gate. */
export const GATE_CHECK = { name: "assay gate", external_id: "gate" } as const;

const SCENARIOS_SHOWN = 10;

/** None names the base, so that a merge does not rewrite the check of every pull request that waits. */
const PENDING = {
  queued: "Waiting for its run",
  running: "Running",
  held: "Waiting for a maintainer to ask for a run",
  unserved: "Waiting for the controller",
} as const;

const ON_BASE = { awaited: "its run is yet to end", blocked: "unknown, since its run was blocked" } as const;

export interface Subject {
  readonly change: Change;
  readonly target: Target;
  /** Whether the target's approval is a successor that is not yet current. */
  readonly ahead: boolean;
  readonly gate: ControllerState["gate"];
}

function onBase(base: Verdict | keyof typeof ON_BASE, { id }: RuleVerdict): string {
  if (typeof base === "string") return ON_BASE[base];
  const result = base.scenarios.flatMap(({ rules }) => rules).find((rule) => rule.id === id)?.result;
  if (result === "pass") return "passes, so this change breaks it";
  return result === "fail" ? "fails too, without this change" : "unknown, since the rule could not be judged there";
}

function reproduction({ target: { ref, base, approval }, gate }: Subject, failed: readonly string[]): string[] {
  if (!gate) return [];
  const scenarios = [...new Set(failed.map((rule) => rule.split("/")[0] ?? ""))].slice(0, SCENARIOS_SHOWN);
  const words = [
    ...["assay", "run", "--git", gate.location, "--commit", ref, ...(base ? ["--merge-into", base] : [])],
    ...["--terms", `${gate.url}/v1/terms/${approval.digest}`, ...scenarios.flatMap((id) => ["--only", id])],
  ];
  return ["### To reproduce it", commandBlock(words.map(quote).join(" "))];
}

function tested({ change, target: { ref, base, approval }, ahead }: Subject): string[] {
  const { version, pull } = approval.predicate;
  const successor = ahead ? `, which becomes current when pull request ${pull} merges` : "";
  const what = `${change.queued ? "The merge queue's entry for pull" : "Pull"} request ${change.pull}`;
  return [
    "### What was tested",
    `${what}, under approval ${version}${successor}.`,
    block(["head", ref], ["base", base]),
  ];
}

export function gateCheck(subject: Subject, outcome: Outcome, where: Whereabouts): Check {
  const { head, pull } = subject.change;
  const about = { ...GATE_CHECK, head_sha: head };
  if (outcome.kind === "judged") {
    const { standing, base } = outcome;
    const failed =
      standing.result === "fail" ? standing.shown.failed : standing.attempts.flatMap((each) => each.failed);
    const intended = "If this change of behaviour is meant, the contract's owner can approve a successor for it.";
    const notes = [
      ...(standing.result === "pass" ? [] : reproduction(subject, failed)),
      ...(standing.result === "fail" ? [intended] : []),
      ...tested(subject),
    ];
    return { ...verdictCheck(standing, where, { notes, onBase: (rule) => onBase(base, rule) }), ...about };
  }
  const { kind, causes } = outcome;
  const why = list("Why", causes.map(causeBlock));
  if (kind === "blocked") {
    const summary = ["This is neither a pass nor a fail.", ...why, ...reproduction(subject, []), ...tested(subject)];
    const output = { title: `Blocked: ${causes[0]?.code}`, summary: summary.join("\n\n") };
    return { ...about, conclusion: CONCLUSIONS.blocked, output };
  }
  const ask = kind === "held" ? ` Its author's changes do not run unasked: \`assay queue --pull ${pull}\` asks.` : "";
  const summary = [`Pull request ${pull} has no result yet for this head and base.${ask}`, ...why];
  return { ...about, output: { title: PENDING[kind], summary: summary.join("\n\n") } };
}
