/** Gathers what a report shows. */
import type { KeyObject } from "node:crypto";
import { partsOf } from "../../evidence-schema/shards.ts";
import { type Chain, checkChain, type LinkName } from "../../judge/chain.ts";
import type { Subject } from "../../reports/html.ts";
import type { Proof } from "../../reports/page-data.ts";
import type { Judged } from "../judge/judged.ts";
import { logOf } from "./log.ts";
import { reruns } from "./rerun.ts";

/** In the order in which they are shown. */
const LINKS: Record<LinkName, Pick<Proof, "signer" | "says">> = {
  approval: { signer: "owner", says: "the rules, the configuration and the keys" },
  binding: { signer: "controller", says: "which artifact this run served" },
  provenance: { signer: "controller", says: "which source became that artifact" },
  witness: { signer: "provider", says: "the model calls that it got" },
  sites: { signer: "provider", says: "the visits that its sites got" },
  seal: { signer: "controller", says: "the record and every other file" },
};

/** The judge's own chain of proofs, in words. */
function proofsOf({ links, approval }: Chain): Proof[] {
  const signerOf = (signer: string): string =>
    signer === "owner" && approval?.predicate.selfApproved ? "run's own throw-away key, and no owner," : signer;
  return Object.entries(LINKS).flatMap(([name, words]) => {
    const link = links.find((each) => each.name === name);
    if (!link) return [];
    return {
      name,
      ...words,
      signer: signerOf(words.signer),
      ...(link.flaw ? { flaw: link.flaw.reason } : { digest: link.statement?.digest }),
    };
  });
}

export async function subjectOf(judged: Judged, owners: readonly KeyObject[]): Promise<Subject> {
  const { verdict, evidence = new Map(), storage } = judged;
  const places = Object.entries({ Run: verdict.run, Storage: storage, Log: logOf(judged) });
  // Following a chain runs no bundle's code.
  const chains = await Promise.all(partsOf(evidence).map((part) => checkChain(part, owners)));
  const proofs = chains.flatMap((chain, place) => {
    const shard = verdict.shards?.[place];
    return proofsOf(chain).map((link) =>
      shard ? { ...link, name: `${link.name} of shard ${shard.index ?? "?"}` } : link,
    );
  });
  const startedAt = chains[0]?.binding?.predicate.startedAt;
  return { verdict, evidence, proofs, rerun: reruns(judged), places, startedAt };
}
