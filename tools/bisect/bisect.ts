/** Runs one rule's scenario on releases or commits, until it finds where the rule's result changes. */
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { scenarioOfRule } from "../../evidence-schema/selection.ts";
import { didYouMean } from "../../evidence-schema/suggestions.ts";
import type { Result } from "../../evidence-schema/verdict.ts";
import { clip } from "../../reports/text.ts";
import type { RunRequest } from "../run/request.ts";
import { run } from "../run/run.ts";
import { revisionsBetween } from "./revisions.ts";
import { type Found, search } from "./search.ts";

export interface Bisection {
  readonly rule: string;
  /** The repository whose commits are searched. Without it, `from` and `to` are releases. */
  readonly git: string | undefined;
  readonly from: string;
  readonly to: string;
  /** How often the rule must pass at a revision before that counts as a pass. */
  readonly repeat: number;
}

export interface Step {
  readonly revision: string;
  readonly result: Result;
  readonly reason: string | undefined;
  readonly evidence: string | undefined;
}

type Request = Omit<RunRequest, "candidate">;

async function runAt(revision: string, { rule: id, git }: Bisection, request: Request): Promise<Step> {
  const candidate: CandidateSpec = git
    ? { kind: "git", location: git, ref: revision }
    : { kind: "release", version: revision };
  const { verdict, out } = await run({ ...request, candidate, only: [scenarioOfRule(id)], say: () => {} });
  const [blocker] = verdict.blockers;
  // Neither a signal nor a fault of this machine, which leaves no evidence, is a reason to try the next revision.
  if (blocker && (request.interrupt.aborted || !out)) throw new Blocked(blocker.code, blocker.reason);
  const rule = verdict.scenarios.flatMap(({ rules }) => rules).find((each) => each.id === id);
  if (blocker || !rule) return { revision, result: "blocked", reason: blocker?.reason, evidence: out };
  return { revision, result: rule.result, reason: rule.reason, evidence: out };
}

export async function bisect(bisection: Bisection, request: Request): Promise<Found & { steps: Step[] }> {
  const { rule, git, from, to, repeat } = bisection;
  const { manifest } = parseBundle(request.bundle);
  const known = rulesOf(manifest).map(({ id }) => id);
  if (!known.includes(rule)) throw new UsageError(`There is no rule ${rule}. ${didYouMean(rule, known)}`);

  const steps: Step[] = [];
  const resultAt = async (revision: string): Promise<Result> => {
    for (let time = 0; time < repeat; time += 1) {
      request.say(`Trying ${revision}`);
      const step = await runAt(revision, bisection, request);
      steps.push(step);
      request.say(`${revision}: ${step.result}${step.reason ? `, ${clip(step.reason, 200)}` : ""}`);
      if (step.result !== "pass") return step.result;
    }
    return "pass";
  };
  const scope = { id: `bisect-${process.pid}`, signal: request.interrupt };
  const revisions = await revisionsBetween(scope, manifest.launch, git, from, to);
  return { ...(await search(revisions, resultAt)), steps };
}
