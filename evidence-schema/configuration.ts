/** All that shapes a run and is not per-run. Its digest is over RFC 8785 JSON, with the defaults filled in. */
import { z } from "zod";

const MiB = 2 ** 20;

function seconds(fallback: number, description: string): z.ZodDefault<z.ZodNumber> {
  return z.number().positive().max(86_400).default(fallback).describe(description);
}

function bytes(fallback: number, max: number, description: string): z.ZodDefault<z.ZodInt> {
  return z.int().positive().max(max).default(fallback).describe(description);
}

export const Configuration = z.strictObject({
  format: z.literal("assay.configuration/1").default("assay.configuration/1"),
  deadlines: z
    .strictObject({
      build: seconds(900, "To fetch and install the candidate."),
      start: seconds(120, "For the server to become ready, at the first start and at each restart."),
      wait: seconds(30, "For one reply, frame or state."),
      lag: seconds(10, "How far the verifier or the controller may fall behind before the run is blocked."),
      run: seconds(1800, "From the first start to the end of the last scenario."),
    })
    .prefault({}),
  limits: z
    .strictObject({
      message: bytes(16 * MiB, 64 * MiB, "One body or frame."),
      scenario: bytes(128 * MiB, 512 * MiB, "All that one scenario records."),
      witness: bytes(128 * MiB, 512 * MiB, "All model calls of a run."),
      log: bytes(MiB, 64 * MiB, "The end of the server's output that is kept."),
    })
    .prefault({}),
});
export type Configuration = z.infer<typeof Configuration>;
