/** What the first job of the workflow tells the others: the runs to make, and the open changes that it saw. */
import { readFileSync } from "node:fs";
import * as z from "zod";
import { orBlock } from "../../evidence-schema/blocked.ts";
import { GitId } from "../../evidence-schema/candidate.ts";
import { GateStatus, GitRef, Job } from "./formats.ts";

export const PlannedRun = z.object({
  id: Job.shape.id,
  ref: GitRef,
  base: GitId.optional(),
  pull: z.int().optional(),
  daily: z.boolean(),
});
export type PlannedRun = z.infer<typeof PlannedRun>;

const OfPull = z.object({ pull: z.int(), head: GitId, base: GitId });

export const WorkflowPlan = z.object({
  format: z.literal("assay.plan/1"),
  runs: z.array(PlannedRun),
  gate: GateStatus.optional(),
  changes: z.array(
    z.discriminatedUnion("inMergeQueue", [
      OfPull.extend({ inMergeQueue: z.literal(true) }),
      OfPull.extend({ inMergeQueue: z.literal(false), author: z.string(), viaMergeQueue: z.boolean() }),
    ]),
  ),
});
export type WorkflowPlan = z.infer<typeof WorkflowPlan>;

export function readPlan(path: string): WorkflowPlan {
  return orBlock("state-damaged", `${path} cannot be read`, () =>
    WorkflowPlan.parse(JSON.parse(readFileSync(path, "utf8"))),
  );
}
