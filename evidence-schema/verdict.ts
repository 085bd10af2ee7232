import * as z from "zod";
import { ADVICE, BlockedCode, Cause } from "./blocked.ts";
import { Digest } from "./digest.ts";
import { MAX_SHARDS } from "./files.ts";
import { RuleId, RuleStatus, ScenarioId } from "./manifest.ts";
import { StageReport } from "./receipt.ts";

export const Result = z.enum(["pass", "fail", "blocked"]);
export type Result = z.infer<typeof Result>;

/** What a rule says. `entries` are sequence numbers in the record. */
export const Finding = z.discriminatedUnion("result", [
  z.object({ result: z.literal("pass") }),
  z.object({ result: z.literal("fail"), expected: z.string(), found: z.string(), entries: z.array(z.int()) }),
  Cause.extend({ result: z.literal("blocked") }),
]);
export type Finding = z.infer<typeof Finding>;

export const Candidate = z.object({
  kind: z.enum(["reference", "release", "git", "image", "venv", "command", "url"]),
  /** The controller's word, never the candidate's: a version, a commit, a folder or a command. */
  revision: z.string(),
  /** The digest of the files that were started. Null when the controller did not start them. */
  artifact: Digest.nullable(),
});
export type Candidate = z.infer<typeof Candidate>;

export const GitId = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/);

/** What the controller built an artifact from. */
export const Source = z.discriminatedUnion("kind", [
  /** Dependencies uploaded after `cutOff` were left out. */
  z.object({ kind: z.literal("release"), version: z.string(), cutOff: z.iso.datetime() }),
  /** `ref` is what was asked for, and `commit` what it was resolved to. With `merge`, the controller made that commit. */
  z.object({
    kind: z.literal("git"),
    location: z.string(),
    ref: z.string(),
    commit: GitId,
    tree: GitId,
    merge: z.object({ head: GitId, base: GitId }).optional(),
  }),
  /** `commit` is what was asked for, and what the image's label claims. */
  z.object({ kind: z.literal("image"), name: z.string(), digest: Digest, commit: GitId.optional() }),
]);
export type Source = z.infer<typeof Source>;

/** As a binding names it. */
export function revisionOf(source: Source): string {
  if (source.kind === "image") return `${source.name}@sha256:${source.digest}`;
  return source.kind === "git" ? source.commit : source.version;
}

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
  result: Result,
  reason: z.string().optional(),
  // With `fail`:
  expected: z.string().optional(),
  found: z.string().optional(),
  entries: z.array(z.int()).optional(),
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
  candidate: Candidate.optional(),
  source: Source.optional(),
  approval: Digest.optional(),
  bundle: Digest.optional(),
  configuration: Digest.optional(),
  seal: Digest.optional(),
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
