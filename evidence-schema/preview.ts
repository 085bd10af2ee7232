/**
 * What rules that nobody approved would say of an old record. It is never signed, logged or published.
 * It has neither a verdict's `format` nor its `result` or `scenarios`, so no reader of verdicts can take it for one.
 */
import * as z from "zod";
import type { Cause } from "./blocked.ts";
import { ScenarioId } from "./manifest.ts";
import { Blocker, Result, ScenarioVerdict, Verdict, withAdvice } from "./verdict.ts";

export const PREVIEW_NOTICE = "This is a preview of edited rules on an old record. It is no verdict.";

export const Preview = z.object({
  format: z.literal("assay.preview/1"),
  notice: z.literal(PREVIEW_NOTICE),
  /** As the edited contract names itself and its package. */
  ...Verdict.pick({ contract: true, package: true }).shape,
  wouldBe: Result,
  /** Why it would be blocked, apart from `needNewRun`. */
  blockers: z.array(Blocker),
  /** The scenarios that the record lacks, or does not fit. With any, it would be no pass. */
  needNewRun: z.array(z.object({ scenario: ScenarioId, reason: z.string() })),
  /** The scenarios that the old run left out. They need a new run too, but do not stand in the way of a pass. */
  leftOut: z.array(ScenarioId),
  previewed: z.array(ScenarioVerdict),
});
export type Preview = z.infer<typeof Preview>;

/** The preview when no rule could be tried. */
export function blockedPreview(...causes: Cause[]): Preview {
  return {
    format: "assay.preview/1",
    notice: PREVIEW_NOTICE,
    wouldBe: "blocked",
    blockers: causes.map(withAdvice),
    needNewRun: [],
    leftOut: [],
    previewed: [],
  };
}
