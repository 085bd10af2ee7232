/** An attempt with no end counts by what it left. If that cannot be judged, it may have hidden a failure. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import type { BlockedCode, Cause } from "../evidence-schema/blocked.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";

/** These say that sealed evidence is damaged. Any other code there is the run's own outcome. */
const DAMAGED: readonly BlockedCode[] = [
  "evidence-unreadable",
  "archive-invalid",
  "proof-missing",
  "proof-invalid",
  "proof-foreign",
  "digest-mismatch",
  "record-invalid",
  "not-approved",
  "bundle-unavailable",
];

export function interruption({ run, state }: LoggedRun): Cause {
  const reason = state === "abandoned" ? `The controller died during the run ${run}.` : `The run ${run} has no end.`;
  return { code: "interrupted", reason };
}

/** Why the verdict on what the attempt left may lack a failure that its record showed. Undefined if it cannot. */
export function damageOf({ seal, blockers, scenarios, stages = [] }: Verdict, hasRecord: boolean): Cause | undefined {
  // Without a seal, proofs are missing as a matter of course. Any other blocker may have kept the judge from the record.
  const flaws = blockers.filter(({ code }) => (seal ? DAMAGED.includes(code) : code !== "proof-missing"));
  if (flaws[0]) return flaws[0];
  if (scenarios.length === 0) return { code: "proof-missing", reason: "None of its scenarios could be judged." };
  const hadBegunToPlay = stages.some(({ stage }) => stage === "verify");
  return hadBegunToPlay && !hasRecord ? { code: "proof-missing", reason: "Its record is gone." } : undefined;
}
