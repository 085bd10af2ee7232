/** What a server does differently in one run than in another. It informs, and is no verdict. */
import type { KeyObject } from "node:crypto";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import type { Manifest } from "../evidence-schema/manifest.ts";
import type { Noise } from "../evidence-schema/noise.ts";
import { approvalIn, partsOf } from "../evidence-schema/shards.ts";
import { openAll, openStatement } from "../evidence-schema/statements.ts";
import { type Change, changedDependencies, changesOf } from "./changes.ts";
import { differencesOfRuns, observe } from "./compare.ts";
import { withoutNoise } from "./noise.ts";

/** Evidence that has been judged, and found whole, with these owners' keys. */
export interface JudgedRun {
  readonly evidence: Evidence;
  readonly owners: readonly KeyObject[];
}

/** Undefined if the run's binding lists no packages. */
async function packagesOf({ evidence, owners }: JudgedRun): Promise<Record<string, string> | undefined> {
  const [approval] = await openAll("approval", [approvalIn(evidence)], owners);
  if (!approval) return undefined;
  const envelope = String(partsOf(evidence)[0]?.get(FILES.binding));
  const binding = await openStatement("binding", envelope, parsePublicKey(approval.predicate.keys.controller));
  return binding.predicate.packages;
}

/** `manifest` names the operations and has the contract's own noise. */
export async function changesBetween(
  a: JudgedRun,
  b: JudgedRun,
  manifest: Pick<Manifest, "surface" | "noise">,
  moreNoise: readonly Noise[] = [],
): Promise<Change[]> {
  const { surface, noise } = manifest;
  const observedInA = await observe(a.evidence, surface);
  const observedInB = await observe(b.evidence, surface);
  const compared = [...observedInA.keys()].filter((scenario) => observedInB.has(scenario)).length;
  let steady = [...differencesOfRuns(observedInA, observedInB)];
  for (const known of noise ? [noise, ...moreNoise] : moreNoise) steady = withoutNoise(steady, known, compared);
  const packagesOfA = await packagesOf(a);
  const packagesOfB = await packagesOf(b);
  return [...changesOf(steady), ...(packagesOfA && packagesOfB ? changedDependencies(packagesOfA, packagesOfB) : [])];
}
