/** A verdict in one sentence, and what it is about. */
import type { RuleVerdict, Verdict } from "../evidence-schema/verdict.ts";
import { failuresAmong } from "./failures.ts";
import { familyOf } from "./scenario-names.ts";
import { clip, count } from "./text.ts";

const FAILURES_NAMED = 10;
const FAMILIES_NAMED = 15;
const OMISSIONS_NAMED = 8;

/** A sentence, with a space before it, on the proposed rules that failed. Empty if none did. */
export function brokenPromises(rules: readonly RuleVerdict[]): string {
  const failed = failuresAmong(rules).filter(({ status }) => status === "proposed");
  const [worst] = failed;
  if (!worst) return "";
  const promises = failed.length === 1 ? "1 known promise is" : `${failed.length} known promises are`;
  const gravity = worst.severity ? `, and the worst is of ${worst.severity} severity (${worst.id})` : "";
  return ` ${promises} broken${gravity}: ${count(failed.length, "proposed rule")} failed without counting.`;
}

export function summary({ result, scenarios, blockers, omitted }: Verdict): string {
  if (result === "blocked")
    return `Neither pass nor fail, for ${blockers.length === 1 ? "this reason" : "these reasons"}:`;
  const rules = scenarios.flatMap((scenario) => scenario.rules);
  const required = rules.filter(({ status }) => status === "required");
  const failedRequired = failuresAmong(required).map(({ id }) => id);
  const ofProposed = brokenPromises(rules);
  if (result === "pass") {
    const ofOmitted = omitted.length > 0 ? ` ${count(omitted.length, "scenario")} left out.` : "";
    return `All ${required.length} required rules hold.${ofProposed}${ofOmitted}`;
  }
  const named = failedRequired.slice(0, FAILURES_NAMED).join(", ");
  const more = failedRequired.length > FAILURES_NAMED ? ", and more" : "";
  return `${failedRequired.length} of ${required.length} required rules failed: ${named}${more}.${ofProposed}`;
}

export function describeContract({ contract }: Pick<Verdict, "contract">): string | undefined {
  return contract && clip(`${contract.name}, version ${contract.version}`, 200);
}

function describeCandidate({ candidate }: Verdict): string | undefined {
  if (!candidate) return undefined;
  const digest = candidate.artifact ? `, sha256 ${candidate.artifact.slice(0, 12)}` : "";
  return `${candidate.kind} ${clip(candidate.revision, 200)}${digest}`;
}

function describeApproval({ selfApproved, approval, repository }: Verdict): string | undefined {
  if (selfApproved) return "self-approved, with throw-away keys";
  if (!approval) return undefined;
  return repository ? `${approval.slice(0, 12)}, for ${repository}` : approval.slice(0, 12);
}

function describeStages({ stages = [] }: Verdict): string {
  const timings = stages.map((each) => {
    if (each.outcome === "unknown") return `${each.stage} unknown`;
    const warm = each.cache === "warm" ? " (warm)" : "";
    return `${each.stage} ${each.seconds.toFixed(1)} s${warm}`;
  });
  return timings.join(", ");
}

function describeOmitted(omitted: readonly string[]): string {
  if (omitted.length <= OMISSIONS_NAMED) return omitted.join(", ");
  const families = [...new Set(omitted.map(familyOf))].sort();
  const named = families.length <= FAMILIES_NAMED ? families.join(", ") : `${families.length} families`;
  return `${count(omitted.length, "scenario")}, of ${named}`;
}

/** The rows of a table about the run. A row with no text is not shown. */
export function facts(verdict: Verdict): [string, string | undefined][] {
  const { candidate, source, sandboxed, omitted, shard, shards } = verdict;
  const git = source?.kind === "git" ? source : undefined;
  return [
    ["Contract", describeContract(verdict)],
    ["Candidate", describeCandidate(verdict)],
    ["Package", verdict.package],
    ["Source", git ? `${git.ref} of ${git.location}, tree ${git.tree.slice(0, 12)}` : undefined],
    ["Label", source?.kind === "image" && source.commit ? `commit ${source.commit}` : undefined],
    ["Merge", git?.merge ? `${git.merge.head} into ${git.merge.base}` : undefined],
    ["Sandbox", sandboxed === false && candidate?.kind !== "reference" ? "none, and no memory cap" : undefined],
    ["Approval", describeApproval(verdict)],
    ["Shard", shard ? `${shard.index}/${shard.count}, which is only a part of the run` : undefined],
    ["Shards", shards?.map(({ index, result }) => `${index ?? "?"} ${result}`).join(", ")],
    ["Left out", describeOmitted(omitted)],
    ["Stages", describeStages(verdict)],
  ];
}
