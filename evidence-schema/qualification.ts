import * as z from "zod";
import { Digest } from "./digest.ts";
import { type Manifest, proofKeyOf, RuleId, type RuleSpec, rulesOf } from "./manifest.ts";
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

/** A rule, and the ids of the rules in which its wrong cases may have been tried. Only a common rule has several. */
interface Subject {
  readonly rule: RuleSpec;
  readonly ids: readonly string[];
}

function subjectsOf(manifest: Manifest): Subject[] {
  const idsByKey = new Map<string, string[]>();
  return rulesOf(manifest).map((rule) => {
    const ids = idsByKey.get(proofKeyOf(rule)) ?? [];
    ids.push(rule.id);
    idsByKey.set(proofKeyOf(rule), ids);
    return { rule, ids };
  });
}

/** A try that failed the rule, or else the first try. */
function triedCase({ cases }: Qualification, { ids }: Subject, name: string): TriedCase | undefined {
  const tries = ids.flatMap((id) => cases?.[id] ?? []).filter((each) => each.name === name);
  return tries.find(({ result }) => result === "fail") ?? tries[0];
}

function failsWith({ faults }: Qualification, { ids }: Subject, fault: string): boolean {
  return ids.some((id) => faults[fault]?.includes(id));
}

function kindsThatProve(subject: Subject, qualification: Qualification): ProofKind[] {
  const { id, wrongCases, otherWrongCases = [] } = subject.rule;
  const failing = otherWrongCases.filter((each) => triedCase(qualification, subject, nameOf(each))?.result === "fail");
  const kinds = new Set<ProofKind>(failing.map(kindOf));
  if (wrongCases.some((fault) => failsWith(qualification, subject, fault))) kinds.add("fault");
  if (qualification.brokenByCandidate?.includes(id)) kinds.add("candidate");
  return [...kinds];
}

/** By rule, the kinds of wrong case that failed it. */
export function proofsOf(manifest: Manifest, qualification: Qualification): Record<string, ProofKind[]> {
  return Object.fromEntries(subjectsOf(manifest).map((each) => [each.rule.id, kindsThatProve(each, qualification)]));
}

function shortfallsOf(subject: Subject, qualification: Qualification, isPartial: boolean): string[] {
  const { id, common, wrongCases, otherWrongCases = [] } = subject.rule;
  const { good, brokenByCandidate = [] } = qualification;
  if (!good[id]) return [`${id} was not run`];
  const problems: string[] = [];
  if (good[id] !== "pass") problems.push(`${id} does not pass on the good server: ${good[id]}`);
  const hasWrongCase = wrongCases.length > 0 || otherWrongCases.length > 0 || brokenByCandidate.includes(id);
  if (!hasWrongCase) problems.push(`${id} has no wrong case`);
  for (const fault of wrongCases) {
    if (!failsWith(qualification, subject, fault)) problems.push(`${id} does not fail with the fault ${fault}`);
  }
  for (const name of otherWrongCases.map(nameOf)) {
    const { result, reason } = triedCase(qualification, subject, name) ?? { reason: "It was not tried." };
    const mayFitElsewhere = isPartial && common && result === "blocked";
    if (result !== "fail" && !mayFitElsewhere)
      problems.push(`${id} does not fail with the ${name}. ${reason ?? "The rule holds."}`);
  }
  return problems;
}

/**
 * Why a bundle's rules are not proven, if they are not. It is worked out anew, never read from the file.
 * With `isPartial`, the manifest has only some of the bundle's scenarios, and a common rule's edit need fit none of them.
 */
export function shortfalls(manifest: Manifest, qualification: Qualification, { isPartial = false } = {}): string[] {
  return subjectsOf(manifest).flatMap((subject) => shortfallsOf(subject, qualification, isPartial));
}
