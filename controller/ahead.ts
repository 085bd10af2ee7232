/** Builds a candidate and its clients into the cache, for a run that is yet to come. It is no attempt, and is not logged. */
import { rmSync } from "node:fs";
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { procure, settleIn } from "./conduct.ts";
import type { Plan } from "./plan.ts";
import { Run } from "./run.ts";
import { removeTree } from "./state/remove.ts";

/** Gives what stopped it, if anything did. */
export async function buildAhead(plan: Plan, say: (text: string) => void, interrupt: AbortSignal): Promise<Cause[]> {
  const run = new Run(plan, say, interrupt);
  await settleIn(run);
  await procure(run).catch(run.abort);
  await run.unwind("clean-up", "Cleaning up");
  run.evidence.close();
  await removeTree(run.folder.path);
  rmSync(run.folder.lease);
  return run.signal.aborted ? [causeOf(run.signal.reason)] : [];
}
