/** Gathers what a report shows. */
import type { KeyObject } from "node:crypto";
import { messageOf } from "../evidence-schema/blocked.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { partsOf } from "../evidence-schema/shards.ts";
import { openApproval } from "../evidence-schema/statements.ts";
import { checkBinding, checkFiles, checkProvenance, checkWitness, file, openProof } from "../judge/proofs.ts";
import type { Subject } from "../reports/html.ts";
import type { Proof } from "../reports/page-data.ts";
import { logOf, reruns } from "./rerun.ts";
import type { Judged } from "./run.ts";

/** The judge's own checks, one link at a time. It only shows them: the verdict does not come from here. */
async function chainOf(evidence: Evidence, owners: readonly KeyObject[], run: string | undefined): Promise<Proof[]> {
  const chain: Proof[] = [];
  async function link<T extends { digest: string }>(
    [name, signer, says]: [string, string, string],
    open: () => Promise<T>,
    check: (proof: T) => unknown = () => {},
  ): Promise<T | undefined> {
    try {
      const proof = await open();
      await check(proof);
      chain.push({ name, signer, says, digest: proof.digest });
      return proof;
    } catch (error) {
      chain.push({ name, signer, says, flaw: messageOf(error) });
      return undefined;
    }
  }
  const approval = await link(["approval", "owner", "the rules, the configuration and the keys"], async () =>
    openApproval(String(file(evidence, FILES.approval)), owners),
  );
  if (!approval) return chain;
  const binding = await link(
    ["binding", "controller", "which artifact this run served"],
    () => openProof(evidence, "binding", approval, run),
    ({ predicate }) => checkBinding(predicate, approval.predicate),
  );
  if (evidence.has(FILES.provenance))
    await link(
      ["provenance", "controller", "which source became that artifact"],
      () => openProof(evidence, "provenance", approval, run),
      ({ predicate }) => binding && checkProvenance(predicate, binding.predicate),
    );
  await link(
    ["witness", "provider", "the model calls that it got"],
    () => openProof(evidence, "witness", approval, run),
    ({ predicate }) => checkWitness(evidence, FILES.calls, predicate),
  );
  await link(
    ["seal", "controller", "the record and every other file"],
    () => openProof(evidence, "seal", approval, run),
    ({ predicate }) => checkFiles(evidence, predicate),
  );
  return chain;
}

export async function subjectOf(judged: Judged, owners: readonly KeyObject[]): Promise<Subject> {
  const { verdict, evidence = new Map(), storage } = judged;
  const places = Object.entries({ Run: verdict.run, Storage: storage, Log: logOf(judged) });
  const chains = partsOf(evidence).map(async (part, place) => {
    const shard = verdict.shards?.[place];
    const chain = await chainOf(part, owners, (shard ?? verdict).run);
    return chain.map((link) => (shard ? { ...link, name: `${link.name} of shard ${shard.index ?? "?"}` } : link));
  });
  return { verdict, evidence, proofs: (await Promise.all(chains)).flat(), rerun: reruns(judged), places };
}
