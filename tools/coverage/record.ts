/** Gets the record from which coverage is read: one that the user has, or a new one of the contract's good release. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { readEvidence } from "../../evidence-schema/read.ts";
import { checkChain } from "../../judge/chain.ts";
import { type TrialTerms, trial } from "../qualify/trial.ts";

/** Coverage is no verdict, so the owner's key that came with the evidence is taken as it is. */
export async function storedRecord(path: string, bundle: Buffer): Promise<Evidence> {
  const evidence = await readEvidence(path);
  const ownerKey = evidence.get(FILES.ownerKey);
  if (!ownerKey) throw new UsageError(`${path} is not the evidence of one self-approved run.`);
  const { approval } = await checkChain(evidence, [parsePublicKey(String(ownerKey))]);
  if (approval?.predicate.bundle === sha256(bundle)) return evidence;
  throw new UsageError(`${path} was recorded with another version of the contract. Make a new run.`);
}

export async function newRecord(terms: Pick<TrialTerms, "bundle" | "say" | "interrupt">): Promise<Evidence> {
  const { goodRelease, scenarios } = parseBundle(terms.bundle).manifest;
  if (!goodRelease) {
    throw new UsageError("The contract has no `goodRelease` to play. Name the evidence of a run: --coverage EVIDENCE.");
  }
  const settings = { configuration: Configuration.parse({}), sandboxed: true };
  return (await trial({ ...terms, ...settings }, { kind: "release", version: goodRelease }, scenarios)).evidence;
}
