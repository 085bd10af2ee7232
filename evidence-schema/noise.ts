/** What differs between runs of one server. It serves `assay diff --behaviour`, and no verdict. */
import * as z from "zod";

export const Noise = z.object({
  format: z.literal("assay.noise/1"),
  /** For each scenario, the places that differ in it, such as `GET /notes body.items`. A place covers all that is below it. */
  places: z.record(z.string(), z.array(z.string())),
  /** Differences that a race causes in any scenario. Each has the most scenarios that showed it in one pair of runs. */
  races: z.record(z.string(), z.int().positive()),
});
export type Noise = z.infer<typeof Noise>;
