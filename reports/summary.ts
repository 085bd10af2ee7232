/** A verdict in one sentence, and what it is about. */
import type { Verdict } from "../evidence-schema/verdict.ts";
import { clip, count } from "./text.ts";

export function summary({ result, scenarios, blockers, omitted }: Verdict): string {
  const rules = scenarios.flatMap((scenario) => scenario.rules);
  const required = rules.filter(({ status }) => status === "required");
  const failed = rules.filter((rule) => rule.result === "fail");
  const counting = failed.filter(({ status }) => status === "required").map(({ id }) => id);
  const proposed = failed.length - counting.length;
  const aside = proposed > 0 ? ` ${count(proposed, "proposed rule")} failed without counting.` : "";
  if (result === "pass")
    return `All ${required.length} required rules hold.${aside}${omitted.length > 0 ? ` ${count(omitted.length, "scenario")} left out.` : ""}`;
  if (result === "fail")
    return `${counting.length} of ${required.length} required rules failed: ${counting.slice(0, 10).join(", ")}${counting.length > 10 ? ", and more" : ""}.${aside}`;
  return `Neither pass nor fail, for ${blockers.length === 1 ? "this reason" : "these reasons"}:`;
}

export function facts(verdict: Verdict): [string, string | undefined][] {
  const {
    candidate,
    source,
    sandboxed,
    selfApproved,
    approval,
    repository,
    stages = [],
    omitted,
    shard,
    shards,
  } = verdict;
  const artifact = candidate?.artifact ? `, sha256 ${candidate.artifact.slice(0, 12)}` : "";
  const timings = stages.map((each) =>
    each.outcome === "unknown"
      ? `${each.stage} unknown`
      : `${each.stage} ${each.seconds.toFixed(1)} s${each.cache === "warm" ? " (warm)" : ""}`,
  );
  return [
    ["Candidate", candidate && `${candidate.kind} ${clip(candidate.revision, 200)}${artifact}`],
    [
      "Source",
      source?.kind === "git" ? `${source.ref} of ${source.location}, tree ${source.tree.slice(0, 12)}` : undefined,
    ],
    ["Label", source?.kind === "image" && source.commit ? `commit ${source.commit}` : undefined],
    ["Merge", source?.kind === "git" && source.merge ? `${source.merge.head} into ${source.merge.base}` : undefined],
    ["Sandbox", sandboxed === false && candidate?.kind !== "reference" ? "none, and no memory cap" : undefined],
    [
      "Approval",
      selfApproved
        ? "self-approved, with throw-away keys"
        : approval && `${approval.slice(0, 12)}${repository ? `, for ${repository}` : ""}`,
    ],
    ["Shard", shard && `${shard.index}/${shard.count}, which is only a part of the run`],
    ["Shards", shards?.map(({ index, result }) => `${index ?? "?"} ${result}`).join(", ")],
    ["Left out", omitted.length > 8 ? count(omitted.length, "scenario") : omitted.join(", ")],
    ["Stages", timings.join(", ")],
  ];
}
