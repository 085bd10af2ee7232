/** An attempt with no end counts by the evidence that it left. If that cannot be judged, it may hide a failure. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import type { BlockedCode, Cause } from "../evidence-schema/blocked.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";

/** In the verdict on sealed evidence, these codes mean damage. Any other code tells how the run itself went. */
const DAMAGE_CODES: readonly BlockedCode[] = [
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

export function interruptionOf({ run, state }: LoggedRun): Cause {
  const reason = state === "abandoned" ? `The controller died during the run ${run}.` : `The run ${run} has no end.`;
  return { code: "interrupted", reason };
}

function isDamage({ code }: Cause, isSealed: boolean): boolean {
  if (isSealed) return DAMAGE_CODES.includes(code);
  // Unsealed evidence always lacks some proofs. Any other blocker may have kept the judge from reading the record.
  return code !== "proof-missing";
}

/** Why the verdict may lack a failure that the attempt's record showed. Undefined if the verdict can lack none. */
export function damageOf({ seal, blockers, scenarios, stages = [] }: Verdict, hasRecord: boolean): Cause | undefined {
  const damage = blockers.find((blocker) => isDamage(blocker, seal !== undefined));
  if (damage) return damage;
  if (scenarios.length === 0) return { code: "proof-missing", reason: "None of its scenarios could be judged." };
  const hadBegunToPlay = stages.some(({ stage }) => stage === "verify");
  if (hadBegunToPlay && !hasRecord) return { code: "proof-missing", reason: "Its record is gone." };
  return undefined;
}
