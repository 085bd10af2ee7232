/**
 * All that shapes a run and is not per-run. Its digest is over RFC 8785 JSON, with the defaults filled in
 * and each amount as a plain number, so `2m` and `120` are the same.
 */
import * as z from "zod";
import { type Amount, sizeUpTo, timeUpTo } from "./amounts.ts";

function time(fallback: string, description: string): z.ZodPrefault<Amount> {
  return timeUpTo("1d").prefault(fallback).describe(description);
}

function size(fallback: string, max: string, description: string): z.ZodPrefault<Amount> {
  return sizeUpTo(max).transform(Math.ceil).prefault(fallback).describe(description);
}

export const Configuration = z.strictObject({
  format: z.literal("assay.configuration/1").default("assay.configuration/1"),
  deadlines: z
    .strictObject({
      build: time("15m", "To fetch and build the candidate."),
      start: time("2m", "For the server to become ready, at the first start and at each restart."),
      wait: time("30s", "For one reply, frame or state."),
      lag: time("10s", "How far the verifier or the controller may fall behind before the run is blocked.").refine(
        (seconds) => seconds >= 3,
        "must be at least 3s, since the controller writes a probe only once a second",
      ),
      run: time("30m", "The candidate's time to live: from its first start to the end of the last scenario."),
    })
    .prefault({}),
  limits: z
    .strictObject({
      memory: size("4G", "1T", "All processes of one server, or of a build, together."),
      message: size("16M", "64M", "One body or frame."),
      scenario: size("128M", "512M", "All that one scenario records."),
      witness: size("128M", "512M", "All model calls of a run."),
      storage: size("1G", "1T", "All files that the run's servers write."),
      log: size("1M", "64M", "The end of the server's output that is kept."),
    })
    .prefault({}),
  disk: z
    .strictObject({
      run: size("256M", "1024T", "Free space needed for the evidence and the storage."),
      build: size("3G", "1024T", "Free space needed to build a release or a commit."),
    })
    .prefault({}),
  environment: z
    .record(
      // The probes would not go through a proxy, and the server would be blamed for it.
      z.string().regex(/^(?!\w*_(proxy|PROXY)$)[A-Za-z_]\w*$/),
      z.string({ error: 'must be text; write "" for an empty value' }).regex(/^[^\0]*$/, "must not hold a NUL"),
      { error: ({ code }) => (code === "invalid_key" ? "is not a variable's name, or names a proxy" : undefined) },
    )
    .default({})
    .describe("Variables for the server, on top of the contract's own. They are stored in the evidence."),
});
export type Configuration = z.infer<typeof Configuration>;
