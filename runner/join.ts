/** Logs shards that ran elsewhere as one attempt of this controller's, which can then be published like any other. */
import type { KeyObject } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { AttemptLog, endOf, termsOf } from "../controller/state/attempts.ts";
import { RunFolder } from "../controller/state/run-folder.ts";
import { packArchive } from "../evidence-schema/archive.ts";
import { UsageError } from "../evidence-schema/blocked.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { judge } from "../judge/judge.ts";
import { checkInForce } from "./authority.ts";
import { approvedBundle, storeBundle } from "./bundles.ts";
import { home } from "./places.ts";
import { type Judged, newRunId } from "./run.ts";

export interface JoinRequest {
  readonly evidence: Evidence;
  readonly approval: Signed<Approval>;
  readonly owner: KeyObject;
  /** The controller's. */
  readonly key: KeyObject;
  readonly bundle: Buffer | undefined;
  readonly daily: boolean | undefined;
}

export async function logShards({ evidence, approval, owner, key, daily, ...given }: JoinRequest): Promise<Judged> {
  await checkInForce(approval, owner);
  const bundle = approvedBundle(approval.predicate.bundle, given.bundle);
  storeBundle(bundle);
  const verdict = await judge(evidence, { owners: [owner], current: approval, bundle: () => bundle });
  const { run = newRunId(), candidate, source = null, seal, shards = [] } = verdict;
  const folder = new RunFolder(home(), run);
  if (existsSync(folder.archive)) throw new UsageError(`These shards are in the log already, as the run ${run}.`);

  const [log, ref] = [new AttemptLog(home()), { run, approval: approval.digest }];
  const asked = `${candidate ? `${candidate.kind} ${candidate.revision}` : "a candidate"}, joined from ${shards.length} shards`;
  const archive = await packArchive(evidence);
  await log.append(ref, { kind: "began", asked, ...(await termsOf(approval, owner)), daily }, key);
  if (candidate && seal) await log.append(ref, { kind: "bound", candidate, source, binding: seal }, key);
  mkdirSync(folder.path, { recursive: true });
  folder.keep(archive);
  await log.append(ref, endOf(verdict), key);
  return { verdict, evidence, out: folder.archive };
}
