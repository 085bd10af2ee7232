/** Builds a candidate and its clients into the cache, for a run that is yet to come. A build is no attempt, and is not logged. */

import type { Candidate, Source } from "../evidence-schema/candidate.ts";
import { Builds } from "./candidate/builds.ts";
import { buildAll, claimRunFolder } from "./execute.ts";
import type { Plan } from "./plan.ts";
import { Run } from "./run.ts";
import type { RecoveryDependencies } from "./state/recovery.ts";
import { removeTree } from "./state/remove.ts";

export interface Built {
  readonly candidate: Candidate;
  readonly source: Source | undefined;
  readonly folder: string | undefined;
}

export async function prebuildCandidate(
  plan: Plan,
  dependencies: RecoveryDependencies,
  interrupt: AbortSignal,
): Promise<Built> {
  const run = new Run(plan, dependencies.say, interrupt);
  const giveUpLease = await claimRunFolder(run, dependencies);
  const built = await buildAll(run).catch(run.abort);
  await run.unwind("export", "Collecting the log");
  await run.unwind("clean-up", "Cleaning up");
  run.evidence.close();
  await removeTree(run.folder.path);
  giveUpLease();
  if (!built || run.signal.aborted) throw run.signal.reason;
  const { candidate, build } = built.artifact;
  return { candidate, source: build?.source, folder: build && new Builds(plan.cache).folder(build) };
}
