/** Logs shards that ran elsewhere as one attempt of this controller's, which can then be published like any other. */
import type { KeyObject } from "node:crypto";
import { mkdirSync } from "node:fs";
import { AttemptLog, endOf, termsOf } from "../../controller/state/attempts.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { packArchive } from "../../evidence-schema/archive.ts";
import { Blocked, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { readEvidence } from "../../evidence-schema/read.ts";
import { joinEvidence } from "../../evidence-schema/shards.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import { approvedBundle, storeBundle } from "../../platform/bundle-store.ts";
import { home } from "../../platform/places.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";
import type { Judged } from "../judge/judged.ts";
import { checkInForce } from "../run/approval.ts";
import { newRunId } from "../run/plan.ts";

export interface JoinRequest {
  readonly paths: readonly string[];
  readonly approval: Signed<Approval>;
  readonly owner: KeyObject;
  /** The controller's. */
  readonly key: KeyObject;
  readonly bundle: Buffer | undefined;
  readonly daily: boolean | undefined;
  say(text: string): void;
}

/** One shard that cannot be read, or does not fit, must not keep the failures of the others out of the log. */
async function gather({ paths, say }: JoinRequest): Promise<{ evidence: Evidence; leftOut: Evidence[] }> {
  const fitting: Evidence[] = [];
  const leftOut: Evidence[] = [];
  for (const path of paths) {
    let shard: Evidence | undefined;
    try {
      shard = await readEvidence(path);
      joinEvidence([...fitting, shard]);
      fitting.push(shard);
    } catch (error) {
      say(`${path} is left out. ${messageOf(error)}`);
      if (shard) leftOut.push(shard);
    }
  }
  if (fitting.length === 0) throw new Blocked("shard-missing", "No shard can be read.");
  return { evidence: joinEvidence(fitting), leftOut };
}

export async function logShards(request: JoinRequest): Promise<Judged> {
  const { approval, owner, key, daily } = request;
  await checkInForce(approval, owner);
  const bundle = approvedBundle(approval.predicate.bundle, request.bundle);
  storeBundle(bundle);
  const { evidence, leftOut } = await gather(request);
  const options = { owners: [owner], current: approval, bundle };
  const verdict = await judgeEvidence(evidence, options);
  const ended = endOf(verdict, daily);
  for (const shard of leftOut) {
    const alone = await judgeEvidence(shard, options);
    if (alone.candidate?.revision === verdict.candidate?.revision) ended.failed.push(...endOf(alone).failed);
  }
  const { run = newRunId(), candidate, source = null, seal, shards = [] } = verdict;
  const folder = new RunFolder(home(), run);
  const log = new AttemptLog(home());
  if ((await log.find(run))?.ended) throw new UsageError(`These shards are in the log already, as the run ${run}.`);

  const ref = { run, approval: approval.digest };
  const asked = `${candidate ? `${candidate.kind} ${candidate.revision}` : "a candidate"}, joined from ${shards.length} shards`;
  // The evidence comes first, so that an attempt whose end is never logged can still be judged.
  mkdirSync(folder.path, { recursive: true });
  folder.keep(await packArchive(evidence));
  await log.append(ref, { kind: "began", asked, ...(await termsOf(approval, owner)), daily }, key);
  if (candidate && seal) await log.append(ref, { kind: "bound", candidate, source, binding: seal }, key);
  await log.append(ref, ended, key);
  return { verdict, evidence, out: folder.archive };
}
