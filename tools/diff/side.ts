import { approvalIn } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import type { Side } from "../../reports/diff.ts";
import { type JudgedEvidence, judgeToShow, type Showing } from "../judge/paths.ts";

/** One of the two runs that `assay diff` compares. */
export async function readSide(path: string, named: Showing): Promise<Side & JudgedEvidence> {
  const judged = await judgeToShow(path, named);
  const [approval] = await openAll("approval", [approvalIn(judged.evidence)], judged.owners);
  return { ...judged, settings: approval?.predicate.settings };
}
