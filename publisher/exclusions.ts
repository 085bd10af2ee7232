/**
 * Which runs are never published. Each function gives the reason, or undefined if it sees none.
 * A reason completes the sentence "The run is not published: …".
 */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import type { Source } from "../evidence-schema/candidate.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";

function sourceExclusion(source: Source | null | undefined, { images = [], releases }: Approval): string | undefined {
  if (source?.kind === "git") return undefined;
  if (source?.kind === "release") {
    return releases
      ? undefined
      : "its candidate is no commit that the controller built, and the approval lacks --releases";
  }
  if (source?.kind !== "image") return "its candidate is no commit that the controller built";
  // An image's commit is only a label, unless the owner has vouched for that image.
  const isVouchedFor = source.commit !== undefined && images.includes(source.digest);
  return isVouchedFor ? undefined : "its image has no --commit, or is not named in the approval";
}

function approvalExclusion(approval: string, current: Signed<Approval>): string | undefined {
  if (approval === current.digest) return undefined;
  return `it was not under approval ${current.predicate.version}, the current one`;
}

/** By the log alone, which spares fetching the evidence. */
export function exclusionByLog(run: LoggedRun, current: Signed<Approval>): string | undefined {
  if (run.began.selfApproved) return "it is self-approved";
  const excluded = approvalExclusion(run.approval, current) ?? sourceExclusion(run.bound?.source, current.predicate);
  if (excluded) return excluded;
  // Anyone can add to a log, so only the approved controller's entries count.
  return run.key === current.predicate.keys.controller ? undefined : "the approved controller did not log it";
}

/** By the judged evidence alone. */
export function exclusionByVerdict(verdict: Verdict, current: Signed<Approval>): string | undefined {
  // Such a verdict is blocked, and says nothing of its run. It is published as blocked.
  if (verdict.approval === undefined) return undefined;
  if (verdict.selfApproved) return "it is self-approved";
  const excluded = approvalExclusion(verdict.approval, current) ?? sourceExclusion(verdict.source, current.predicate);
  if (excluded) return excluded;
  const omitted = verdict.omitted.length;
  return omitted > 0 ? `it left out ${omitted} of the contract's scenarios` : undefined;
}

/** By the log and the evidence together. */
export function exclusionOf(run: LoggedRun, verdict: Verdict, current: Signed<Approval>): string | undefined {
  const excluded = exclusionByLog(run, current) ?? exclusionByVerdict(verdict, current);
  if (excluded) return excluded;
  // If the run has no end or its evidence is lost, only the log shows that the run was filtered.
  return run.began.filtered ? "it left out some of the contract's scenarios" : undefined;
}
