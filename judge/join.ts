/** Shards make one run only if each is there once, and all are of the same source, artifact and terms. */
import { isDeepStrictEqual } from "node:util";
import type { Cause } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { differingTerm } from "../evidence-schema/terms.ts";
import type { ScenarioVerdict, Verdict } from "../evidence-schema/verdict.ts";
import { tally } from "./tally.ts";

/** One shard, or one whole run, after it has been judged by itself. */
export interface JudgedPart {
  readonly verdict: Verdict;
  /** Why it cannot pass. The verdict's `blockers` are empty if a failure outranks these. */
  readonly causes: readonly Cause[];
  /** Which rules count, by its approval. */
  readonly statuses: object | undefined;
}

/** Under which name or from which clone a commit was asked for makes no difference. */
function contentOf({ candidate, source }: Verdict): unknown {
  return [candidate?.kind, candidate?.revision, source?.kind === "git" ? [source.commit, source.tree] : source];
}

/** What makes `other` a run of another source or on other terms, so that its failures say nothing of this run. */
function foreignIn(first: Verdict, other: Verdict): string | undefined {
  return isDeepStrictEqual(contentOf(first), contentOf(other)) ? differingTerm(first, other) : "source";
}

/** What else the shards of one run must share, by the words of the message. */
function circumstancesOf({ verdict, statuses }: JudgedPart): Record<string, unknown> {
  return {
    artifact: verdict.candidate?.artifact,
    "set of required rules": statuses,
    // Self-approved shards each have throw-away keys, and so approvals of their own.
    approval: verdict.selfApproved ? "self-approved" : verdict.approval,
    sandbox: verdict.sandboxed,
    "count of shards": verdict.shard?.count,
    "selection of scenarios": verdict.shard?.of,
  };
}

function mismatchIn(first: JudgedPart, other: JudgedPart): string | undefined {
  const wanted = circumstancesOf(first);
  const found = circumstancesOf(other);
  const differing = Object.keys(wanted).find((name) => !isDeepStrictEqual(wanted[name], found[name]));
  return foreignIn(first.verdict, other.verdict) ?? differing;
}

/** The part's own causes under its name, and whether it fits the first. */
function causesOfPart(first: JudgedPart, part: JudgedPart, place: number): Cause[] {
  const { shard, run, candidate } = part.verdict;
  const name = shard ? `Shard ${shard.index}/${shard.count}` : `The run ${run ?? `in place ${place + 1}`}`;
  const own = part.causes.map(({ code, reason }) => ({ code, reason: `${name}: ${reason}` }));
  // A part that was never bound has its own cause to tell.
  if (!candidate) return own;
  if (!shard) return [...own, { code: "shard-mismatch", reason: `${name} is no shard.` }];
  const mismatch = mismatchIn(first, part);
  if (!mismatch) return own;
  return [...own, { code: "shard-mismatch", reason: `${name} has another ${mismatch} than the first.` }];
}

function missingOrDoubled(count: number, verdicts: readonly Verdict[]): Cause[] {
  const causes: Cause[] = [];
  for (let index = 1; index <= count; index += 1) {
    const times = verdicts.filter(({ shard }) => shard?.index === index).length;
    const name = `Shard ${index}/${count}`;
    if (times === 0) causes.push({ code: "shard-missing", reason: `${name} is not there.` });
    if (times > 1) causes.push({ code: "shard-doubled", reason: `${name} is there ${times} times.` });
  }
  return causes;
}

/** In the order of the shards. Of a scenario that is there twice, a failure is what is shown. */
function scenariosOf(verdicts: readonly Verdict[]): ScenarioVerdict[] {
  const all = verdicts
    .toSorted((a, b) => (a.shard?.index ?? 0) - (b.shard?.index ?? 0))
    .flatMap(({ scenarios }) => scenarios);
  return all.filter((each) => {
    const same = all.filter(({ id }) => id === each.id);
    const shown = same.find(({ result }) => result === "fail") ?? same[0];
    return each === shown;
  });
}

/** A joined run has the time of its earliest shard, and the digest of the shards' seals. */
function identityOf(verdicts: readonly Verdict[]): Pick<Verdict, "run" | "seal"> {
  const seals = verdicts.map(({ seal }) => seal ?? "").sort();
  const digest = sha256(seals.join());
  const [earliest] = verdicts.flatMap(({ run }) => run ?? []).sort();
  return {
    run: earliest && `${earliest.slice(0, "YYYYMMDD-HHMMSS".length)}-${digest.slice(0, 8)}`,
    seal: verdicts.some(({ seal }) => seal) ? digest : undefined,
  };
}

export function join(parts: readonly JudgedPart[]): Verdict {
  const verdicts = parts.map(({ verdict }) => verdict);
  const first = parts.find(({ verdict }) => verdict.shard) ?? (parts[0] as JudgedPart);
  const { count = 0, of: planned } = first.verdict.shard ?? {};
  const causes = [
    ...parts.flatMap((part, place) => causesOfPart(first, part, place)),
    ...missingOrDoubled(count, verdicts),
  ];

  // Any other mismatch blocks the run too, but must not erase what failed in that shard.
  const relevant = verdicts.filter((verdict) => !foreignIn(first.verdict, verdict));
  // Each controller made its own split, so the count of shards alone proves nothing.
  const bound = relevant.flatMap(({ shard }) => shard?.scenarios ?? []).sort();
  if (causes.length === 0 && !isDeepStrictEqual(bound, planned?.toSorted()))
    causes.push({ code: "shard-mismatch", reason: "The shards do not have each scenario exactly once." });

  const scenarios = scenariosOf(relevant);
  // The scenarios of a missing shard block the run. Nobody chose to leave them out, so the run is not a filtered one.
  const lost = planned?.filter((id) => !bound.includes(id)) ?? [];
  const accounted = [...lost, ...scenarios.map(({ id }) => id)];
  return {
    ...first.verdict,
    ...tally(scenarios, causes),
    ...identityOf(verdicts),
    bailed: verdicts.find(({ bailed }) => bailed)?.bailed,
    stages: undefined,
    shard: undefined,
    shards: verdicts.map(({ shard, run, seal, result }) => ({ index: shard?.index, run, seal, result })),
    omitted: first.verdict.omitted.filter((id) => !accounted.includes(id)),
    scenarios,
  };
}
