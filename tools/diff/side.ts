import { approvalIn } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import type { Side } from "../../reports/diff.ts";
import { judgeToShow } from "../judge/paths.ts";

/** One of the two runs that `assay diff` compares. */
export async function readSide(path: string, named: Parameters<typeof judgeToShow>[1]): Promise<Side> {
  const { verdict, evidence, owners } = await judgeToShow(path, named);
  const [approval] = await openAll("approval", [approvalIn(evidence)], owners);
  return { verdict, settings: approval?.predicate.settings };
}
