/** Shards make one run only if each is there once, and all are of the same source, artifact and terms. */
import { isDeepStrictEqual } from "node:util";
import type { Cause } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Source, Verdict } from "../evidence-schema/verdict.ts";
import { tally } from "./tally.ts";

/** A verdict, and the doubts about its proofs, which a failure may have outranked. */
export interface Weighed {
  readonly verdict: Verdict;
  readonly causes: readonly Cause[];
  /** Which rules count, by its approval. */
  readonly roster: object | undefined;
}

/** Under which name or from which clone a commit was asked for makes no difference. */
function contentOf(source: Source | undefined): unknown {
  return source?.kind === "git" ? [source.commit, source.tree] : source;
}

/** Self-approved shards each have throw-away keys, and so approvals of their own. */
function termsOf({ verdict, roster }: Weighed): Record<string, unknown> {
  const { source, candidate, bundle, configuration, selfApproved, approval, sandboxed, shard } = verdict;
  return {
    source: [candidate?.kind, candidate?.revision, contentOf(source)],
    bundle,
    configuration,
    artifact: candidate?.artifact,
    "set of required rules": roster,
    approval: selfApproved || approval,
    sandbox: sandboxed,
    "count of shards": shard?.count,
    "selection of scenarios": shard?.of,
  };
}

function nameOf({ shard, run }: Verdict, place: number): string {
  return shard ? `Shard ${shard.index}/${shard.count}` : `The run ${run ?? `in place ${place + 1}`}`;
}

/** Where one of the first three differs, the other shard says nothing of this source on these terms. */
const FOREIGN = ["source", "bundle", "configuration"];

function mismatch(first: Weighed, other: Weighed): string | undefined {
  const [wanted, found] = [termsOf(first), termsOf(other)];
  return Object.keys(wanted).find((term) => !isDeepStrictEqual(wanted[term], found[term]));
}

function gaps(first: Verdict, shards: readonly Verdict[]): Cause[] {
  const { count = 0 } = first.shard ?? {};
  return Array.from({ length: count }, (_, place): Cause[] => {
    const times = shards.filter(({ shard }) => shard?.index === place + 1).length;
    const name = `Shard ${place + 1}/${count}`;
    if (times > 1) return [{ code: "shard-doubled", reason: `${name} is there ${times} times.` }];
    return times === 0 ? [{ code: "shard-missing", reason: `${name} is not there.` }] : [];
  }).flat();
}

export function join(parts: readonly Weighed[]): Verdict {
  const verdicts = parts.map(({ verdict }) => verdict);
  const model = parts.find(({ verdict }) => verdict.shard) ?? (parts[0] as Weighed);
  const first = model.verdict;
  const causes = parts.flatMap((part, place): Cause[] => {
    const { verdict, causes: own } = part;
    const name = nameOf(verdict, place);
    const named = own.map(({ code, reason }) => ({ code, reason: `${name}: ${reason}` }));
    // One that was never bound has its own cause to tell.
    if (!verdict.candidate) return named;
    const term = mismatch(model, part);
    const flaw = !verdict.shard ? "is no shard" : term && `has another ${term} than the first`;
    return flaw ? [...named, { code: "shard-mismatch", reason: `${name} ${flaw}.` }] : named;
  });
  // Any other mismatch blocks the run too, but must not erase what failed in that shard.
  const matching = parts.flatMap((part) => (FOREIGN.includes(mismatch(model, part) ?? "") ? [] : part.verdict));
  causes.push(...gaps(first, verdicts));
  // Each controller made its own split, so the count of shards alone proves nothing.
  const bound = matching.flatMap(({ shard }) => shard?.scenarios ?? []).sort();
  if (causes.length === 0 && !isDeepStrictEqual(bound, first.shard?.of.toSorted()))
    causes.push({ code: "shard-mismatch", reason: "The shards do not have each scenario exactly once." });

  // Of a doubled scenario, a failure is what is shown.
  const all = matching
    .toSorted((a, b) => (a.shard?.index ?? 0) - (b.shard?.index ?? 0))
    .flatMap(({ scenarios }) => scenarios);
  const scenarios = all.filter((each) => {
    const same = all.filter(({ id }) => id === each.id);
    return each === (same.find(({ result }) => result === "fail") ?? same[0]);
  });
  const seal = sha256(
    verdicts
      .map((each) => each.seal ?? "")
      .sort()
      .join(),
  );
  // These block the run. Nobody chose to leave them out, so they do not make it a filtered one.
  const lost = (id: string): boolean => !bound.includes(id) && first.shard?.of.includes(id) === true;
  const [began] = verdicts.flatMap(({ run }) => run ?? []).sort();
  return {
    ...first,
    ...tally(scenarios, causes),
    run: began && `${began.slice(0, 15)}-${seal.slice(0, 8)}`,
    seal: verdicts.some((each) => each.seal) ? seal : undefined,
    stages: undefined,
    shard: undefined,
    shards: verdicts.map(({ shard, run, seal, result }) => ({ index: shard?.index, run, seal, result })),
    omitted: first.omitted.filter((omitted) => !lost(omitted) && !scenarios.some(({ id }) => id === omitted)),
    scenarios,
  };
}
