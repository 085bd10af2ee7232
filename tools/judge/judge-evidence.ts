/** Finds the bundle of some evidence, and judges it. Every command that judges stored evidence does so through this file. */
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { approvalIn, partsOf } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import type { JudgeOptions } from "../../judge/options.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { startJudge } from "./judge-process.ts";

export interface EvidenceOptions extends Omit<JudgeOptions, "bundle"> {
  /** In place of the store's. If it is not the approved bundle, the verdict is blocked. */
  readonly bundle?: Buffer | undefined;
  /** Is asked for a bundle that the store lacks. The judge checks the digest of what it gives. */
  readonly fallback?: ((digest: string) => Promise<Buffer | undefined>) | undefined;
}

/** The bundle's code runs in another process, so the caller may hold keys. */
export async function judgeEvidence(
  evidence: Evidence,
  { bundle: given, fallback, ...options }: EvidenceOptions,
): Promise<Verdict> {
  const approvals = await openAll("approval", partsOf(evidence).map(approvalIn), options.owners);
  const bundles = new Map<string, Buffer | undefined>();
  for (const digest of new Set(approvals.map(({ predicate }) => predicate.bundle)))
    bundles.set(digest, given ?? findBundle(digest) ?? (await fallback?.(digest)));
  return startJudge().judge(evidence, { ...options, bundle: (digest) => bundles.get(digest) });
}
