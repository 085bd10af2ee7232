/**
 * Tries the rules of a draft, which is a bundle that nobody has approved, on the record of a self-approved run.
 * The proofs, the replay and the blame are the judge's own. This runs the draft's code, so it belongs in the judge's process.
 */
import { loadBundle } from "../../contracts/kit/host.ts";
import { type Cause, causeOf, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { type Evidence, parseLines } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { packageOf } from "../../evidence-schema/launch.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { blockedPreview, type Preview } from "../../evidence-schema/preview.ts";
import { Entry } from "../../evidence-schema/record.ts";
import { requireRules, scenarioOfRule, selectScenarios } from "../../evidence-schema/selection.ts";
import type { Approval, Binding } from "../../evidence-schema/statements.ts";
import type { Blocker } from "../../evidence-schema/verdict.ts";
import { openRun } from "../../judge/apply-rules.ts";
import { type Chain, causesIn, checkChain } from "../../judge/chain.ts";
import { evaluate } from "../../judge/evaluate.ts";
import type { JudgeOptions } from "../../judge/options.ts";
import { scenarioVerdict, tally } from "../../judge/tally.ts";
import { findMisfits } from "./misfits.ts";

export type PreviewOptions = Pick<JudgeOptions, "owners" | "only" | "require">;

/** The scenarios that the old contract had, and that the old run did not select. */
function leftOutBy({ rules }: Approval, { scenarios }: Binding): string[] {
  return Object.keys(rules)
    .map(scenarioOfRule)
    .filter((id) => !scenarios.includes(id));
}

/** The usual advice is for an operator. Here a step also seems late if the edited `drive` no longer waits before it. */
function inAuthorsWords(blocker: Blocker): Blocker {
  if (blocker.code !== "verifier-slow") return blocker;
  return { ...blocker, advice: "Make a new run of this contract." };
}

async function tryRules(
  evidence: Evidence,
  chain: Chain,
  draft: Buffer,
  { only = [], require = [] }: PreviewOptions,
): Promise<Preview> {
  const { approval, binding } = chain;
  if (!approval || !binding) return blockedPreview(...causesIn(chain));
  const contract = loadBundle(draft, sha256(draft));
  const { manifest, program, unrepeatableUse } = contract;
  const ids = manifest.scenarios.map(({ id }) => id);
  const selected = selectScenarios(ids, only);
  const suggested = Object.fromEntries(rulesOf(manifest).map(({ id, status }) => [id, status]));
  const statuses = requireRules(suggested, require, selected);
  // Whoever names a scenario with --only wants its result, so such a scenario is not passed over.
  const unplayed = only.length > 0 ? [] : leftOutBy(approval.predicate, binding.predicate);
  const leftOut = ids.filter((id) => unplayed.includes(id));
  const wanted = selected.filter((id) => !leftOut.includes(id));

  const run = await openRun(evidence, chain, approval.predicate, binding);
  const misfits = await findMisfits(contract, { ...run, record: parseLines(evidence, FILES.record, Entry) });
  const scenarios = manifest.scenarios.filter(({ id }) => !misfits.reasons.has(id));
  const removed = binding.predicate.scenarios.filter((id) => !ids.includes(id));
  const setAside = { scenarios: new Set([...misfits.reasons.keys(), ...removed]), causes: misfits.causes };
  const { findings, flaws } = await evaluate({ ...run, program, unrepeatableUse, scenarios, statuses, setAside });

  const causes: Cause[] = [...causesIn(chain), ...flaws];
  const previewed = scenarios
    .filter(({ id }) => wanted.includes(id))
    .map((scenario) => scenarioVerdict(scenario, statuses, findings, causes));
  const needNewRun = [...misfits.reasons]
    .filter(([scenario]) => wanted.includes(scenario))
    .map(([scenario, reason]) => ({ scenario, reason }));
  const nothingFits = previewed.length === 0 && needNewRun.length > 0;
  if (nothingFits) return { ...blockedPreview(...causes), needNewRun, leftOut };
  const { result, blockers } = tally(previewed, causes);
  const wouldBe = result === "pass" && needNewRun.length > 0 ? "blocked" : result;
  return { ...blockedPreview(), wouldBe, blockers: blockers.map(inAuthorsWords), needNewRun, leftOut, previewed };
}

/** Throws only `UsageError`, as for a run that an owner approved. */
export async function preview(evidence: Evidence, draft: Buffer, options: PreviewOptions): Promise<Preview> {
  const chain = await checkChain(evidence, options.owners);
  if (chain.approval && !chain.approval.predicate.selfApproved) {
    throw new UsageError(
      "--contract is for self-approved runs. This run was approved, so its owner decides on the rules.",
    );
  }
  try {
    const { name, version, launch } = parseBundle(draft).manifest;
    const isRelease = chain.binding?.predicate.candidate.kind === "release";
    const tried = await tryRules(evidence, chain, draft, options);
    return { ...tried, contract: { name, version }, package: isRelease ? packageOf(launch) : undefined };
  } catch (error) {
    if (error instanceof UsageError) throw error;
    return blockedPreview(...causesIn(chain), causeOf(error));
  }
}
