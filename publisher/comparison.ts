/** What a change does, against its base: the rules that it breaks and mends, and how else the server behaves. */
import type { Change } from "../behaviour/changes.ts";
import { differingTerm } from "../evidence-schema/terms.ts";
import type { RuleVerdict, Verdict } from "../evidence-schema/verdict.ts";
import { failuresAmong, rulesIn } from "../reports/failures.ts";
import type { CommitStatus, JudgedAttempt } from "./commit-status.ts";
import type { Rejudged, Rejudger } from "./rejudge.ts";

/** A rule that is marked as a race is in none of the lists. */
export interface Comparison {
  /** The proposed rules that the base keeps and the change breaks, the worst first. */
  readonly regressions: readonly RuleVerdict[];
  /** The proposed rules that the base keeps, and that could not be judged with the change. */
  readonly unjudged: readonly RuleVerdict[];
  /** The rules that the base breaks and the change keeps, as they failed on the base. */
  readonly mended: readonly RuleVerdict[];
  /** Undefined if the two runs cannot be compared. */
  readonly behaviour: readonly Change[] | undefined;
}

function steadyRulesIn(verdict: Verdict): RuleVerdict[] {
  return rulesIn(verdict).filter(({ race }) => !race);
}

function idsWith(wanted: RuleVerdict["result"], verdict: Verdict): Set<string> {
  return new Set(steadyRulesIn(verdict).flatMap(({ id, result }) => (result === wanted ? id : [])));
}

/** As with a required rule, a second try erases no failure, and only the owner's waiver does. */
export function brokenProposedRules({ shown, attempts }: Side): RuleVerdict[] {
  const counts = ({ waiver, isWhole }: JudgedAttempt): boolean => isWhole && !waiver;
  const failuresIn = ({ verdict, logged, failedBeforePruning }: JudgedAttempt): RuleVerdict[] => {
    if (!failedBeforePruning) return failuresAmong(steadyRulesIn(verdict));
    const rules = steadyRulesIn(shown.verdict).filter(({ id }) => failedBeforePruning.includes(id));
    return rules.map((rule) => ({ ...rule, result: "fail", note: `It failed in ${logged.run}, which is pruned.` }));
  };
  const failures = attempts.filter(counts).flatMap(failuresIn);
  const proposed = failures.filter(({ status }) => status === "proposed");
  return failuresAmong([...new Map(proposed.map((rule) => [rule.id, rule])).values()]);
}

/** Every attempt at the source counts: the base keeps a rule only if none of its attempts has broken that rule. */
export interface Side {
  readonly shown: Rejudged;
  readonly attempts: CommitStatus["attempts"];
}

export async function compareWithBase(change: Side, base: Side, rejudger: Rejudger): Promise<Comparison> {
  const { verdict } = change.shown;
  const keptByBase = idsWith("pass", base.shown.verdict);
  for (const { id } of brokenProposedRules(base)) keptByBase.delete(id);
  const broken = brokenProposedRules(change);
  const keptByChange = idsWith("pass", verdict);
  for (const { id } of broken) keptByChange.delete(id);

  const isUnjudged = ({ id, status, result }: RuleVerdict): boolean =>
    status === "proposed" && result === "blocked" && keptByBase.has(id);
  const hasSameTerms = differingTerm(verdict, base.shown.verdict) === undefined;
  return {
    regressions: broken.filter(({ id }) => keptByBase.has(id)),
    unjudged: steadyRulesIn(verdict).filter(isUnjudged),
    mended: failuresAmong(steadyRulesIn(base.shown.verdict)).filter(({ id }) => keptByChange.has(id)),
    behaviour: hasSameTerms ? await rejudger.behaviourBetween(base.shown, change.shown) : undefined,
  };
}
