/** How a change stands. Only judged evidence of this very head, base and approval gives it a verdict. */
import type { Cause } from "../evidence-schema/blocked.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import type { Change } from "../github/changes.ts";
import { gaveWay, isJobFor, type Target, triesAt } from "../github/change-state.ts";
import { type Standing, sourceOf, standingOf } from "./commit-status.ts";
import type { Reading } from "./reader.ts";
import type { Rejudger } from "./rejudge.ts";

export type Outcome =
  | { readonly kind: "queued" | "running" | "held" | "unserved" | "blocked"; readonly causes: readonly Cause[] }
  /** `base` is the verdict of the base alone, for a change that fails. */
  | { readonly kind: "judged"; readonly standing: Standing; readonly base: Verdict | "awaited" | "blocked" };

async function standingAt(target: Target, facts: Reading, examiner: Rejudger): Promise<Standing | undefined> {
  const [commit] = triesAt(target, facts.runs).flatMap((run) => sourceOf(run)?.commit ?? []);
  const standing = commit ? await standingOf(commit, { ...facts, current: target.approval }, examiner) : undefined;
  // The log only led to the evidence. It is the signed provenance that says what was built.
  const source = standing?.shown.verdict.source;
  if (source?.kind !== "git") return undefined;
  const { head, base } = source.merge ?? { head: source.commit };
  return head === target.ref && base === target.base ? standing : undefined;
}

async function onBase(target: Target, facts: Reading, examiner: Rejudger): Promise<Verdict | "awaited" | "blocked"> {
  const verdict = (await standingAt(target, facts, examiner))?.shown.verdict;
  if (verdict && verdict.result !== "blocked") return verdict;
  return triesAt(target, facts.runs).every(gaveWay) ? "awaited" : "blocked";
}

export async function outcomeOf(change: Change, target: Target, facts: Reading, examiner: Rejudger): Promise<Outcome> {
  const standing = await standingAt(target, facts, examiner);
  const judged = async (known: Standing): Promise<Outcome> => {
    const alone = { ref: change.base, approval: target.approval };
    const base = known.result === "fail" ? await onBase(alone, facts, examiner) : "awaited";
    return { kind: "judged", standing: known, base };
  };
  if (standing && standing.shown.verdict.result !== "blocked") return judged(standing);

  const { jobs, gate } = facts.controller;
  const job = jobs.findLast((each) => isJobFor(target, each));
  if (job && job.state !== "ended") return { kind: job.state === "running" ? "running" : "queued", causes: [] };
  const last = triesAt(target, facts.runs).findLast((run) => !gaveWay(run));
  if (last && standing?.shown.logged === last) return judged(standing);
  // A run that is refused before it begins leaves only the service's word, which is enough to block.
  const refusals = job?.blockers.filter(({ code }) => code !== "superseded") ?? [];
  if (!last && refusals.length > 0) return { kind: "blocked", causes: refusals };
  if (last) {
    const { blockers } = (await examiner.examine(last)).verdict;
    const foreign = {
      code: "proof-foreign",
      reason: `The run ${last.run} is not a whole one of this change.`,
    } as const;
    return { kind: "blocked", causes: blockers.length > 0 ? blockers : [foreign] };
  }
  const causes = gate?.trouble ? [gate.trouble] : [];
  return { kind: !change.queued && gate?.held.includes(change.pull) ? "held" : "queued", causes };
}
