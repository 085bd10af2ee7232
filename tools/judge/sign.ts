import type { KeyObject } from "node:crypto";
import { signStatement } from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";

/** Gives the envelope. Its subject is the artifact, so that cosign can tie the verdict to it. */
export async function signVerdict(verdict: Verdict, key: KeyObject): Promise<string> {
  const subjects: Record<string, string> = {};
  if (verdict.candidate?.artifact) subjects.candidate = verdict.candidate.artifact;
  if (verdict.approval) subjects.approval = verdict.approval;
  return (await signStatement("verdict", verdict, subjects, key)).envelope;
}
