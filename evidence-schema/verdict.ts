import * as z from "zod";
import { ADVICE, BlockedCode, Cause } from "./blocked.ts";
import { Candidate, Source } from "./candidate.ts";
import { Digest } from "./digest.ts";
import { MAX_SHARDS } from "./files.ts";
import { RuleId, RuleStatus, ScenarioId, Severity } from "./manifest.ts";
import { StageReport } from "./receipt.ts";

export const Result = z.enum(["pass", "fail", "blocked"]);
export type Result = z.infer<typeof Result>;

/** What a rule says. `entries` are sequence numbers in the record. */
export const Finding = z.discriminatedUnion("result", [
  z.object({ result: z.literal("pass") }),
  z.object({
    result: z.literal("fail"),
    expected: z.string(),
    found: z.string(),
    entries: z.array(z.int()),
    /** What else the judge saw that may help the reader. It has no part in the result. */
    note: z.string().optional(),
  }),
  Cause.extend({ result: z.literal("blocked") }),
]);
export type Finding = z.infer<typeof Finding>;

/** Which part of a split run this is. `of` are the scenarios of all parts together. */
export const Shard = z
  .object({ index: z.int().positive(), count: z.int().positive().max(MAX_SHARDS), of: z.array(ScenarioId) })
  .refine(({ index, count }) => index <= count, "its index is over its count");
export type Shard = z.infer<typeof Shard>;

export const Blocker = Cause.extend({ advice: z.string() });
export type Blocker = z.infer<typeof Blocker>;

export function withAdvice({ code, reason }: Cause): Blocker {
  return { code, reason, advice: ADVICE[code] };
}

export const RuleVerdict = z.object({
  id: RuleId,
  status: RuleStatus,
  promise: z.string(),
  /** Set if a server that has the fault breaks the rule only in some runs. */
  race: z.literal(true).optional(),
  result: Result,
  reason: z.string().optional(),
  // With `fail`:
  symptom: z.string().optional(),
  severity: Severity.optional(),
  expected: z.string().optional(),
  found: z.string().optional(),
  entries: z.array(z.int()).optional(),
  note: z.string().optional(),
  // With `blocked`:
  code: BlockedCode.optional(),
  advice: z.string().optional(),
});
export type RuleVerdict = z.infer<typeof RuleVerdict>;

export const ScenarioVerdict = z.object({
  id: ScenarioId,
  title: z.string(),
  scope: z.string(),
  result: Result,
  rules: z.array(RuleVerdict),
});
export type ScenarioVerdict = z.infer<typeof ScenarioVerdict>;

/** Fields are absent when the proof that states them did not hold. */
export const Verdict = z.object({
  format: z.literal("assay.verdict/1"),
  result: Result,
  /** Why the result is `blocked`. Empty otherwise. */
  blockers: z.array(Blocker),
  run: z.string().optional(),
  selfApproved: z.boolean().optional(),
  /** The approved repository, if the candidate is a commit of it. */
  repository: z.string().optional(),
  /** Whether the candidate ran in the sandbox, under the memory cap. */
  sandboxed: z.boolean().optional(),
  /** As the approved bundle names itself. */
  contract: z.object({ name: z.string(), version: z.string() }).optional(),
  /** Of a release: the package that the contract's launch recipe installs. Of several packages, the first. */
  package: z.string().optional(),
  candidate: Candidate.optional(),
  source: Source.optional(),
  approval: Digest.optional(),
  bundle: Digest.optional(),
  configuration: Digest.optional(),
  seal: Digest.optional(),
  /** Set if `--bail` stopped the run, or one of its shards. */
  bailed: z.literal(true).optional(),
  stages: z.array(StageReport).optional(),
  /** If it is of one shard alone. */
  shard: Shard.safeExtend({ scenarios: z.array(ScenarioId) }).optional(),
  /** If it is of a joined run: what was given, in that order. Its `seal` is then the digest of theirs. */
  shards: z
    .array(z.object({ index: z.int().optional(), run: z.string().optional(), seal: Digest.optional(), result: Result }))
    .optional(),
  /** Approved scenarios that were not run or not judged. A run with any is filtered. */
  omitted: z.array(ScenarioId),
  scenarios: z.array(ScenarioVerdict),
});
export type Verdict = z.infer<typeof Verdict>;

/** The verdict when nothing could be judged. */
export function blockedVerdict(...causes: Cause[]): Verdict {
  return { format: "assay.verdict/1", result: "blocked", blockers: causes.map(withAdvice), omitted: [], scenarios: [] };
}
