/** Judges evidence that a user names by its path, and decides which keys are trusted for it. */
import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { orBlock, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { readEvidence, readShards } from "../../evidence-schema/read.ts";
import { approvalIn, partsOf } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import type { Shard, Verdict } from "../../evidence-schema/verdict.ts";
import type { JudgeOptions } from "../../judge/options.ts";
import { approvedBundle, findBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { home } from "../../platform/places.ts";
import { judgeEvidence } from "./judge-evidence.ts";
import type { Judged } from "./judged.ts";

/** Each is the value of the flag with its name. */
interface Named extends Pick<JudgeOptions, "only" | "require"> {
  readonly trust?: readonly string[] | undefined;
  readonly current?: string | undefined;
  readonly bundle?: string | undefined;
  readonly shard?: Omit<Shard, "of"> | undefined;
}

export type Showing = Pick<Named, "trust" | "bundle">;

export interface JudgedEvidence extends Judged {
  readonly evidence: Evidence;
  /** The keys that were trusted. */
  readonly owners: readonly KeyObject[];
}

function keptStorageOf({ run }: Verdict): string | undefined {
  if (!run) return undefined;
  const { storage } = new RunFolder(home(), run);
  return existsSync(storage) ? storage : undefined;
}

/** A rerun needs `--bundle` if the user gave the run's bundle as a file. */
function bundleFlag(verdict: Verdict, path: string | undefined, bundle: Buffer | undefined): string[] {
  return path && bundle && sha256(bundle) === verdict.bundle ? ["--bundle", path] : [];
}

function checkShard({ index, count }: Omit<Shard, "of">, { candidate, shard }: Verdict): void {
  // Evidence whose binding does not verify is blocked already, and says nothing of its shard.
  if (!candidate) return;
  if (shard?.index !== index || shard.count !== count)
    throw new UsageError(`The evidence is not that of shard ${index}/${count} alone.`);
}

/** For a verdict that counts. Only the keys that the user names are trusted. Several paths are the shards of one run. */
export async function judgePaths(paths: readonly string[], named: Named): Promise<JudgedEvidence> {
  const out = paths.length === 1 ? paths[0] : undefined;
  const evidence = out === undefined ? await readShards(paths) : await readEvidence(out);
  const owners = await readTrust(named.trust ?? []);
  const current = named.current ? await readApproval(named.current, owners) : undefined;
  const bundle = named.bundle ? await readBundle(named.bundle) : undefined;
  const { only, require, shard } = named;
  const verdict = await judgeEvidence(evidence, { owners, current, bundle, only, require, whole: !shard });
  if (shard) checkShard(shard, verdict);
  const flags = bundleFlag(verdict, named.bundle, bundle);
  return { verdict, evidence, owners, out, storage: keptStorageOf(verdict), flags };
}

/** Anyone can put a key beside evidence, so that key is never trusted for an approval that claims to be an owner's. */
export async function throwAwayKeyOf(evidence: Evidence, path: string): Promise<KeyObject | undefined> {
  const pem = evidence.get(FILES.ownerKey);
  if (!pem) return undefined;
  const key = orBlock("trust-unusable", `${path} has a damaged key`, () => parsePublicKey(String(pem)));
  const [approval] = await openAll("approval", [approvalIn(evidence)], [key]);
  const claimsAnOwner = approval !== undefined && !approval.predicate.selfApproved;
  return claimsAnOwner ? undefined : key;
}

async function ownersToShow(evidence: Evidence, path: string, trust: readonly string[]): Promise<KeyObject[]> {
  if (trust.length > 0) return readTrust(trust);
  const keys = await Promise.all(partsOf(evidence).map((part) => throwAwayKeyOf(part, path)));
  const owners = keys.filter((key) => key !== undefined);
  if (owners.length === 0) throw new UsageError(`${path} is of an approved run. Name its owner's key with --trust.`);
  return owners;
}

/** For commands that only show a run. Without `--trust`, a self-approved run is held against the key that came with it. */
export async function judgeToShow(path: string, named: Showing): Promise<JudgedEvidence> {
  const evidence = await readEvidence(path);
  const owners = await ownersToShow(evidence, path, named.trust ?? []);
  const bundle = named.bundle ? await readBundle(named.bundle) : undefined;
  // Of two runs that are compared, the given bundle may be that of only one.
  const verdict = await judgeEvidence(evidence, { owners, fallback: async () => bundle });
  const flags = bundleFlag(verdict, named.bundle, bundle);
  return { verdict, evidence, owners, out: path, storage: keptStorageOf(verdict), flags };
}

/** The bundle by which `judgeToShow` has judged this run. */
export async function approvedBundleOf({ verdict: { bundle: digest = "" } }: Judged, named: Showing): Promise<Buffer> {
  return findBundle(digest) ?? approvedBundle(digest, named.bundle ? await readBundle(named.bundle) : undefined);
}
