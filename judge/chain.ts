/** Follows the chain of proofs from the owner's key to each file. A link that breaks does not hide the others. */
import type { KeyObject } from "node:crypto";
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { isBuilt } from "../evidence-schema/candidate.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import {
  type Approval,
  type Binding,
  openApproval,
  type Provenance,
  type Seal,
  type Signed,
} from "../evidence-schema/statements.ts";
import { outranksFailure } from "./blame.ts";
import { checkBinding, checkFiles, checkProvenance, checkWitness, file, openProof } from "./proofs.ts";

export type LinkName = "approval" | "seal" | "binding" | "provenance" | "witness" | "sites";

export interface Link<T = unknown> {
  readonly name: LinkName;
  /** Absent unless its signature verifies. */
  readonly statement?: Signed<T> | undefined;
  /** Absent if the link holds. */
  readonly flaw?: Cause | undefined;
}

export interface Chain {
  /** Each link that the run must have, or has. */
  readonly links: readonly Link[];
  readonly approval?: Signed<Approval> | undefined;
  readonly seal?: Signed<Seal> | undefined;
  readonly binding?: Signed<Binding> | undefined;
  readonly provenance?: Signed<Provenance> | undefined;
}

async function link<T>(
  name: LinkName,
  open: () => Promise<Signed<T>>,
  check: (predicate: T) => unknown = () => {},
): Promise<Link<T>> {
  let statement: Signed<T> | undefined;
  try {
    statement = await open();
    await check(statement.predicate);
    return { name, statement };
  } catch (error) {
    return { name, statement, flaw: causeOf(error) };
  }
}

export async function checkChain(evidence: Evidence, owners: readonly KeyObject[]): Promise<Chain> {
  const first = await link("approval", () => openApproval(String(file(evidence, FILES.approval)), owners));
  const approval = first.statement;
  if (!approval) return { links: [first] };

  const seal = await link(
    "seal",
    () => openProof(evidence, "seal", approval, undefined),
    (sealed) => checkFiles(evidence, sealed),
  );
  const sealedRun = seal.statement?.predicate.run;
  const binding = await link(
    "binding",
    () => openProof(evidence, "binding", approval, sealedRun),
    (bound) => checkBinding(bound, approval.predicate),
  );
  const bound = binding.statement?.predicate;
  const run = sealedRun ?? bound?.run;
  const provenance = await link(
    "provenance",
    () => openProof(evidence, "provenance", approval, run),
    (built) => {
      if (bound) checkProvenance(built, bound, approval.predicate);
    },
  );
  const witness = await link(
    "witness",
    () => openProof(evidence, "witness", approval, run),
    (witnessed) => checkWitness(evidence, FILES.calls, witnessed),
  );
  const sites = await link(
    "sites",
    () => openProof(evidence, "sites", approval, run),
    (witnessed) => checkWitness(evidence, FILES.visits, witnessed),
  );

  // A run that was cut short may never have got as far as a binding or a witness. It cannot pass, and its seal says why.
  const aborted = seal.statement?.predicate.aborted;
  // Such a run can still fail, and a failure counts only with the provider's word beside it.
  const needsWitnesses = !aborted || !outranksFailure(aborted);
  const needed: Record<LinkName, boolean> = {
    approval: true,
    seal: true,
    binding: !aborted,
    provenance: bound !== undefined && isBuilt(bound.candidate),
    witness: !aborted || (needsWitnesses && evidence.has(FILES.calls)),
    sites: needsWitnesses && evidence.has(FILES.visits),
  };
  const all = [first, seal, binding, provenance, witness, sites];
  return {
    links: all.filter(({ name }) => needed[name] || evidence.has(FILES[name])),
    approval,
    seal: seal.statement,
    binding: binding.statement,
    provenance: provenance.statement,
  };
}

/** The root cause comes first: what ended the run early, then a statement that does not verify, then all other flaws. */
export function causesIn({ links, seal }: Chain): Cause[] {
  const unverified = links.filter(({ statement }) => !statement);
  const verified = links.filter(({ statement }) => statement);
  const flaws = [...unverified, ...verified].flatMap(({ flaw }) => flaw ?? []);
  return seal?.predicate.aborted ? [seal.predicate.aborted, ...flaws] : flaws;
}
