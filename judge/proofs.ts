/** The check of each single proof. Every function gives what it proved, or throws `Blocked`. `chain.ts` calls them in turn. */
import { Blocked, orBlock } from "../evidence-schema/blocked.ts";
import { digestOf, type EvidenceFile } from "../evidence-schema/bulk.ts";
import { revisionOf } from "../evidence-schema/candidate.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { namesRepository } from "../evidence-schema/repository.ts";
import {
  type Approval,
  type Binding,
  checkValidity,
  openStatement,
  type Predicate,
  type Provenance,
  type Seal,
  type Signed,
} from "../evidence-schema/statements.ts";
import { differingTerm } from "../evidence-schema/terms.ts";

const SIGNERS = {
  provenance: "controller",
  binding: "controller",
  seal: "controller",
  witness: "provider",
  sites: "provider",
} as const;

/** What the seal of a run that reached its end must cover. */
const COMPLETE = [FILES.approval, FILES.configuration, FILES.binding, FILES.record, FILES.calls, FILES.witness];

const BESIDE_THE_SEAL: readonly string[] = [FILES.seal, FILES.verdict, FILES.ownerKey];

const MAX_UNPROVEN_BYTES = 2 ** 26;

function present(evidence: Evidence, name: string): EvidenceFile {
  const found = evidence.get(name);
  if (!found) throw new Blocked("proof-missing", `The evidence has no ${name}.`);
  return found;
}

/** A statement, or the configuration. */
export function file(evidence: Evidence, name: string): Buffer {
  const found = present(evidence, name);
  if (!Buffer.isBuffer(found)) throw new Blocked("proof-invalid", `${name} is larger than 1 MiB.`);
  return found;
}

/** A statement that the approved key of its role signed, under this approval, and for this run if one is known. */
export async function openProof<Kind extends keyof typeof SIGNERS>(
  evidence: Evidence,
  kind: Kind,
  approval: Signed<Approval>,
  run: string | undefined,
): Promise<Signed<Predicate<Kind>>> {
  const key = parsePublicKey(approval.predicate.keys[SIGNERS[kind]]);
  const proof = await openStatement(kind, file(evidence, FILES[kind]).toString(), key);
  if (proof.predicate.approval !== approval.digest) {
    throw new Blocked("proof-foreign", `The ${kind} was made under another approval.`);
  }
  if (run !== undefined && proof.predicate.run !== run) {
    throw new Blocked("proof-foreign", `The ${kind} is from the run ${proof.predicate.run}, not from ${run}.`);
  }
  return proof;
}

/** Each sealed file is there, unchanged, and no file that the judge reads was added afterwards. */
export async function checkFiles(evidence: Evidence, { files, aborted }: Seal): Promise<void> {
  for (const [name, digest] of Object.entries(files)) {
    if ((await digestOf(present(evidence, name))) !== digest) {
      throw new Blocked("digest-mismatch", `${name} is not the file that was sealed.`);
    }
  }
  const needed = [...(aborted ? [] : COMPLETE), ...evidence.keys()].filter((name) => !BESIDE_THE_SEAL.includes(name));
  const unsealed = needed.find((name) => !files[name]);
  if (unsealed) throw new Blocked("proof-missing", `The seal does not cover ${unsealed}.`);
}

/** What no seal vouches for is read only to show what was observed. Anyone could have written it, to use up the memory. */
export function checkSmall(evidence: Evidence, name: string): void {
  if ((evidence.get(name)?.length ?? 0) > MAX_UNPROVEN_BYTES)
    throw new Blocked("record-invalid", `${name} is not read, since it is over 64 MiB and no seal vouches for it.`);
}

/** The provider's own word on its calls, so that not even the controller can change them. */
export async function checkWitness(evidence: Evidence, name: string, witness: Predicate<"witness">): Promise<void> {
  if ((await digestOf(present(evidence, name))) !== witness.sha256) {
    throw new Blocked("digest-mismatch", `${name} is not the file that the provider signed.`);
  }
}

export function openConfiguration(evidence: Evidence, approval: Approval): Configuration {
  const bytes = file(evidence, FILES.configuration);
  if (sha256(bytes) !== approval.configuration) {
    throw new Blocked("not-approved", "The run's configuration is not the approved one.");
  }
  return orBlock("not-approved", "The configuration cannot be read", () => Configuration.parse(JSON.parse(`${bytes}`)));
}

/** Validity is held against the run's signed time, not today's, so that old evidence can still be judged. */
export function checkBinding(binding: Binding, approval: Approval): void {
  const term = differingTerm(binding, approval);
  if (term) throw new Blocked("not-approved", `The run's ${term} is not the approved one.`);
  checkValidity(approval, binding.startedAt);
  if (binding.candidate.artifact === null) {
    throw new Blocked("unbound", `assay did not start the server at ${binding.candidate.revision}.`);
  }
  if (!binding.sandboxed && !approval.selfApproved) {
    throw new Blocked("unsandboxed", "An approved run needs the sandbox and the memory cap, and this one had none.");
  }
}

/** Whether the commit was fetched from the approved repository, or from a local clone of it. */
export function isFromRepository({ source, aliases = [] }: Provenance, { repository }: Approval): boolean {
  if (source.kind !== "git" || repository === null) return false;
  return namesRepository([source.location, ...aliases], repository);
}

function checkRepository(provenance: Provenance, approval: Approval): void {
  const { source, aliases } = provenance;
  if (source.kind !== "git" || approval.repository === null || isFromRepository(provenance, approval)) return;
  // Version 0.1.0 did not note a local clone's origin. The verdict on such a run names no repository.
  const isOldClone = aliases === undefined && !source.location.includes(":");
  if (isOldClone) return;
  throw new Blocked("not-approved", `The approval is for ${approval.repository}, not for ${source.location}.`);
}

/** What was built is what was started, and it was built from the revision that the binding names. */
export function checkProvenance(provenance: Provenance, binding: Binding, approval: Approval): void {
  const { source, artifact, sandboxed } = provenance;
  const { candidate } = binding;
  const revision = revisionOf(source);
  if (artifact !== candidate.artifact || source.kind !== candidate.kind || revision !== candidate.revision) {
    throw new Blocked(
      "digest-mismatch",
      `The provenance is of ${revision} (${artifact}), which is not what was bound.`,
    );
  }
  if (binding.sandboxed && !sandboxed) throw new Blocked("unsandboxed", "The candidate was built with no sandbox.");
  checkRepository(provenance, approval);
}
