/** Proves that each rule passes on its good case, and fails with each of its wrong cases. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import {
  type Manifest,
  proofKeyOf,
  type RuleSpec,
  rulesOf,
  type ScenarioSpec,
} from "../../evidence-schema/manifest.ts";
import type { Qualification, TriedCase } from "../../evidence-schema/qualification.ts";
import { nameOf } from "../../evidence-schema/wrong-cases.ts";
import { scenariosFor } from "../run/selection.ts";
import { tryFaults } from "./faults.ts";
import { type GoodCase, type GoodServers, goodCaseOf, isOnReference, playGoodServers } from "./good-cases.ts";
import { serversNamedBy, tryServers } from "./servers.ts";
import type { Trial, TrialTerms } from "./trial.ts";

export interface QualifyRequest extends TrialTerms {
  /** The folder of the contract's reference server, if it has one. */
  readonly reference: string | undefined;
  /** A real server to take the good cases from. */
  readonly candidate: CandidateSpec | undefined;
  /** Where the commands of wrong cases run. */
  readonly cwd: string;
  readonly only?: readonly string[] | undefined;
}

export interface Qualified {
  readonly qualification: Qualification;
  /** The manifest, with only the scenarios that were played. */
  readonly tried: Manifest;
  /** The ids of the other scenarios. */
  readonly omitted: string[];
}

/** A real server runs with no sandbox only if the user has named one. So `--no-sandbox` alone leaves these scenarios out. */
function playable(selected: readonly ScenarioSpec[], servers: GoodServers, sandboxed: boolean): ScenarioSpec[] {
  if (sandboxed || servers.named) return [...selected];
  const onReference = selected.filter((each) => isOnReference(each, servers) && serversNamedBy(each).length === 0);
  if (onReference.length > 0) return onReference;
  throw new UsageError(
    "Each scenario needs a real server. With --no-sandbox, name that server, as with --release or --command.",
  );
}

async function tryOtherCases(
  { id, otherWrongCases = [] }: RuleSpec,
  good: GoodCase,
  byServer: ReadonlyMap<string, Trial["rules"]>,
): Promise<TriedCase[]> {
  const tried: TriedCase[] = [];
  for (const wrongCase of otherWrongCases) {
    const name = nameOf(wrongCase);
    const outcome = "edits" in wrongCase ? await good.tryEdits(wrongCase.edits) : byServer.get(name)?.get(id);
    if (outcome) tried.push({ name, result: outcome.result, reason: outcome.reason });
  }
  return tried;
}

export async function qualify(request: QualifyRequest): Promise<Qualified> {
  const { bundle, only, sandboxed, reference, candidate, cwd, say } = request;
  const { manifest, scenarios: ids } = scenariosFor({ bundle, only, sandboxed });
  const servers = { reference, named: candidate, goodRelease: manifest.goodRelease };
  const scenarios = playable(
    manifest.scenarios.filter(({ id }) => ids.includes(id)),
    servers,
    sandboxed,
  );
  const tried = { ...manifest, scenarios };

  const goodRuns = await playGoodServers(request, servers, scenarios);
  const onReference = scenarios.filter((each) => isOnReference(each, servers));
  const faults = reference ? await tryFaults(request, reference, onReference) : {};
  const byServer = await tryServers(request, scenarios, cwd);

  const good: Qualification["good"] = {};
  const cases: Record<string, TriedCase[]> = {};
  const brokenByCandidate: string[] = [];
  // A wrong case of a common rule is tried in one scenario after another, until it has failed the rule.
  const proven = new Set<string>();
  for (const rule of rulesOf(tried)) {
    const goodCase = await goodCaseOf(rule, goodRuns);
    good[rule.id] = goodCase.result;
    if (goodCase.reason) say(goodCase.reason);
    if (goodCase.isBrokenByCandidate) brokenByCandidate.push(rule.id);
    const keyOf = (name: string): string => `${proofKeyOf(rule)} ${name}`;
    const unproven = (rule.otherWrongCases ?? []).filter((each) => !proven.has(keyOf(nameOf(each))));
    if (unproven.length === 0) continue;
    const outcomes = await tryOtherCases({ ...rule, otherWrongCases: unproven }, goodCase, byServer);
    for (const { name, result } of outcomes) if (result === "fail") proven.add(keyOf(name));
    cases[rule.id] = outcomes;
  }
  return {
    qualification: {
      format: "assay.qualification/1",
      bundle: sha256(bundle),
      good,
      faults,
      candidate: goodRuns.real?.name,
      brokenByCandidate,
      cases,
    },
    tried,
    omitted: manifest.scenarios.filter((each) => !scenarios.includes(each)).map(({ id }) => id),
  };
}
