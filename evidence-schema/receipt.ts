/** Each stage writes a line as it begins and another as it ends, so one that was cut off shows as unknown. */
import * as z from "zod";

export const StageName = z.enum(["fetch", "build", "start", "verify", "export", "clean-up"]);
export type StageName = z.infer<typeof StageName>;

const ending = {
  outcome: z.enum(["ok", "failed"]),
  seconds: z.number(),
  /** Warm means that the stage used what an earlier run had left. */
  cache: z.enum(["cold", "warm"]),
};

export const Receipt = z.discriminatedUnion("event", [
  z.object({ stage: StageName, event: z.literal("began"), at: z.iso.datetime() }),
  z.object({ stage: StageName, event: z.literal("ended"), at: z.iso.datetime(), ...ending }),
]);
export type Receipt = z.infer<typeof Receipt>;

export const StageReport = z.discriminatedUnion("outcome", [
  z.object({ stage: StageName, outcome: z.literal("unknown") }),
  z.object({ stage: StageName, ...ending }),
]);
export type StageReport = z.infer<typeof StageReport>;

export function stageReports(receipts: readonly Receipt[]): StageReport[] {
  const latest = new Map(receipts.map((receipt) => [receipt.stage, receipt]));
  return [...latest.values()].map((last) => StageReport.parse({ outcome: "unknown", ...last }));
}
