import * as z from "zod";
import { Digest } from "./digest.ts";
import { type Manifest, provingRuleOf, RuleId, type RuleSpec, rulesOf } from "./manifest.ts";
import { Result } from "./verdict.ts";
import { kindOf, nameOf } from "./wrong-cases.ts";

/** A rule's result on a wrong case that is no fault of the reference server. */
export const TriedCase = z.object({ name: z.string(), result: Result, reason: z.string().optional() });
export type TriedCase = z.infer<typeof TriedCase>;

/** What `assay qualify` found. It is the owner's own working paper, so it is not signed. */
export const Qualification = z.object({
  format: z.literal("assay.qualification/1"),
  bundle: Digest,
  /** Each rule's result on its good case. */
  good: z.record(RuleId, Result),
  /** For each fault, the rules that it failed. */
  faults: z.record(z.string(), z.array(RuleId)),
  /** The real server that was played for good cases, such as `release 1.58.2`. */
  candidate: z.string().optional(),
  /** The rules that this real server breaks. Its record is a wrong case of each. */
  brokenByCandidate: z.array(RuleId).optional(),
  /** For each rule, its releases, commands and edits. */
  cases: z.record(RuleId, z.array(TriedCase)).optional(),
});
export type Qualification = z.infer<typeof Qualification>;

/** `candidate` is the real record of a server that breaks the rule. */
export type ProofKind = "fault" | "release" | "command" | "edit" | "candidate";

function triedCase({ cases }: Qualification, rule: string, name: string): TriedCase | undefined {
  return cases?.[rule]?.find((each) => each.name === name);
}

/** The kinds of wrong case that failed this rule. */
export function provedBy(
  { id, wrongCases, otherWrongCases = [] }: RuleSpec,
  qualification: Qualification,
): ProofKind[] {
  const { faults, brokenByCandidate = [] } = qualification;
  const failing = otherWrongCases.filter((each) => triedCase(qualification, id, nameOf(each))?.result === "fail");
  const kinds = new Set<ProofKind>(failing.map(kindOf));
  if (wrongCases.some((fault) => faults[fault]?.includes(id))) kinds.add("fault");
  if (brokenByCandidate.includes(id)) kinds.add("candidate");
  return [...kinds];
}

function shortfallsOf(rule: RuleSpec, qualification: Qualification): string[] {
  const { id, wrongCases, otherWrongCases = [] } = rule;
  const { good, faults, brokenByCandidate = [] } = qualification;
  if (!good[id]) return [`${id} was not run`];
  const problems: string[] = [];
  if (good[id] !== "pass") problems.push(`${id} does not pass on the good server: ${good[id]}`);
  const hasWrongCase = wrongCases.length > 0 || otherWrongCases.length > 0 || brokenByCandidate.includes(id);
  const isProvenElsewhere = provingRuleOf(rule) !== id;
  if (!hasWrongCase && !isProvenElsewhere) problems.push(`${id} has no wrong case`);
  for (const fault of wrongCases) {
    if (!faults[fault]?.includes(id)) problems.push(`${id} does not fail with the fault ${fault}`);
  }
  for (const name of otherWrongCases.map(nameOf)) {
    const { result, reason } = triedCase(qualification, id, name) ?? { reason: "It was not tried." };
    if (result !== "fail") problems.push(`${id} does not fail with the ${name}. ${reason ?? "The rule holds."}`);
  }
  return problems;
}

/** Why a bundle's rules are not proven, if they are not. It is worked out anew, never read from the file. */
export function shortfalls(manifest: Manifest, qualification: Qualification): string[] {
  return rulesOf(manifest).flatMap((rule) => shortfallsOf(rule, qualification));
}
