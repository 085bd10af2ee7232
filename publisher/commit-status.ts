/** How a commit stands, over every attempt at its source tree. A second try never erases a failure. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Source } from "../evidence-schema/candidate.ts";
import type { Approval, Signed, Waiver } from "../evidence-schema/statements.ts";
import type { Result } from "../evidence-schema/verdict.ts";
import { type Examined, exclusion, loggedExclusion, type Rejudger } from "./rejudge.ts";

export interface Facts {
  readonly current: Signed<Approval>;
  /** Those that are over, oldest first. */
  readonly runs: readonly LoggedRun[];
  /** Those that have no end in the log, and those of them whose controller is known to live. */
  readonly unfinished: readonly LoggedRun[];
  readonly underWay: readonly LoggedRun[];
  readonly waivers: readonly Waiver[];
}

export interface Weighed extends Examined {
  /** The rules that failed in it, and that the current approval requires. */
  readonly failed: readonly string[];
  readonly waiver: Waiver | undefined;
}

export interface Standing {
  readonly commit: string;
  readonly result: Result | "flaky";
  /** Why it is blocked or flaky. */
  readonly causes: readonly Cause[];
  /** The attempt that the check is about. */
  readonly shown: Weighed;
  readonly attempts: readonly Weighed[];
}

function commitOf(source: Source | null | undefined): { commit: string; merge?: object | undefined } | undefined {
  if (source?.kind === "image" && source.commit) return { commit: source.commit };
  return source?.kind === "git" ? source : undefined;
}

export function sourceOf({ bound }: LoggedRun): ReturnType<typeof commitOf> {
  return commitOf(bound?.source);
}

/** An image's digest stands for its tree, whether or not the run named a commit. */
function filesOf({ bound }: LoggedRun): string | undefined {
  const source = bound?.source;
  return source?.kind === "image" ? source.digest : source?.kind === "git" ? source.tree : undefined;
}

export function ofCommit(commit: string, { current, runs }: Facts): LoggedRun[] {
  return runs.filter((run) => sourceOf(run)?.commit === commit && !loggedExclusion(run, current));
}

type Terms = { readonly bundle?: string | undefined; readonly configuration?: string | undefined };

/** One that does not say which terms it had may have had these. */
function onTerms(given: Terms, { predicate }: Signed<Approval>): boolean {
  return (["bundle", "configuration"] as const).every((part) => (given[part] ?? predicate[part]) === predicate[part]);
}

/**
 * Whatever their commit, approval, key or selection of scenarios: none of those may be a way to start afresh.
 * Nor may the death of a controller, so attempts with no end count too.
 */
export function relatedTo(commit: string, facts: Facts): LoggedRun[] {
  const own = ofCommit(commit, facts);
  const trees = own.map(filesOf);
  // A live run leaves the commit's check as it is, unless another attempt has ended meanwhile and would overtake it.
  const isOvertaken = (run: LoggedRun): boolean => own.some(({ endedAt }) => endedAt !== undefined && endedAt > run.at);
  const unfinished = facts.unfinished.filter((run) => !facts.underWay.includes(run) || isOvertaken(run));
  return [...facts.runs, ...unfinished].filter(
    (run) => trees.includes(filesOf(run)) && !run.began.selfApproved && onTerms(run.began, facts.current),
  );
}

export function waiverOf({ run, approval }: LoggedRun, { waivers }: Facts): Waiver | undefined {
  return waivers.find((waiver) => waiver.run === run && waiver.approval === approval);
}

function weigh(examined: Examined, facts: Facts): Weighed {
  const { logged, verdict, whole } = examined;
  const rules = whole ? verdict.scenarios.flatMap((scenario) => scenario.rules) : [];
  const failed = [...rules.filter(({ result }) => result === "fail").map(({ id }) => id), ...logged.failed];
  const counting = [...new Set(failed)].filter((id) => facts.current.predicate.rules[id] === "required");
  return { ...examined, failed: counting, waiver: waiverOf(logged, facts) };
}

function decide(shown: Weighed, attempts: readonly Weighed[]): Pick<Standing, "result" | "causes"> {
  const { result, blockers } = shown.verdict;
  if (result !== "pass") return { result, causes: blockers };
  const counting = attempts.filter(({ waiver }) => !waiver);
  const flaky = counting.flatMap(({ logged, failed }): Cause[] =>
    failed[0] ? [{ code: "flaky", reason: `The same source failed ${failed[0]} in the run ${logged.run}.` }] : [],
  );
  if (flaky.length > 0) return { result: "flaky", causes: flaky };
  const unproven = counting.flatMap(({ logged, verdict, whole }): Cause[] => {
    const reason = `The run ${logged.run} of the same source cannot be judged: ${verdict.blockers[0]?.reason}`;
    return whole ? [] : [{ code: "history-unproven", reason }];
  });
  return { result: unproven.length > 0 ? "blocked" : "pass", causes: unproven };
}

/** Undefined if no attempt at this commit may be published. */
export async function standingOf(commit: string, facts: Facts, examiner: Rejudger): Promise<Standing | undefined> {
  const attempts: Weighed[] = [];
  for (const run of relatedTo(commit, facts)) {
    const examined = await examiner.examine(run);
    if (onTerms(examined.verdict, facts.current)) attempts.push(weigh(examined, facts));
  }
  const own = ofCommit(commit, facts);
  const publishable = attempts.filter(({ logged, verdict }) => {
    const proven = verdict.result === "blocked" || commitOf(verdict.source)?.commit === commit;
    return own.includes(logged) && proven && !exclusion(verdict, facts.current);
  });
  // A blocked attempt says nothing of the commit, so it does not take the place of a verdict.
  const conclusive = publishable.filter(({ verdict }) => verdict.result !== "blocked");
  const shown = conclusive.findLast(({ waiver }) => !waiver) ?? conclusive.at(-1) ?? publishable.at(-1);
  return shown && { commit, ...decide(shown, attempts), shown, attempts };
}
