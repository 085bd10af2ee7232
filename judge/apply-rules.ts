/** Loads the approved bundle, and has its rules applied to the record. */
import { isDeepStrictEqual } from "node:util";
import { type Contract, loadBundle } from "../contracts/kit/host.ts";
import { Blocked, type Cause, causeOf, UsageError } from "../evidence-schema/blocked.ts";
import { type Evidence, parseAll, parseLines } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { rulesOf } from "../evidence-schema/manifest.ts";
import { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { Entry } from "../evidence-schema/record.ts";
import { Abort, type Approval, type Binding } from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import type { Chain } from "./chain.ts";
import { evaluate } from "./evaluate.ts";
import { type JudgeOptions, scopeOf } from "./options.ts";
import { checkSmall, openConfiguration } from "./proofs.ts";
import { scenarioVerdict } from "./tally.ts";

export interface Applied extends Pick<Verdict, "scenarios" | "omitted"> {
  /** Why the record could not be judged to its end. */
  readonly causes: readonly Cause[];
}

/** The only place where the judge loads a bundle's code, and only code that the trusted owner approved. */
function loadApprovedContract(approval: Approval, binding: Binding, options: JudgeOptions): Contract {
  const bytes = options.bundle(approval.bundle);
  if (!bytes) throw new Blocked("bundle-unavailable", `The approved bundle ${approval.bundle} is not in the store.`);
  const contract = loadBundle(bytes, approval.bundle);

  const { manifest } = contract;
  const approvedRules = new Set(Object.keys(approval.rules));
  const hasApprovedRules = isDeepStrictEqual(approvedRules, new Set(rulesOf(manifest).map(({ id }) => id)));
  const hasBoundScenarios = binding.scenarios.every((bound) => manifest.scenarios.some(({ id }) => id === bound));
  if (!hasApprovedRules || !hasBoundScenarios) {
    throw new Blocked("not-approved", "The approval, the bundle and the run do not name the same rules.");
  }
  return contract;
}

async function apply(
  evidence: Evidence,
  { approval, binding, seal, links }: Chain,
  options: JudgeOptions,
  earlierCauses: readonly Cause[],
): Promise<Applied> {
  if (!approval || !binding) return { scenarios: [], omitted: [], causes: [] };
  const { manifest, program, unrepeatableUse } = loadApprovedContract(approval.predicate, binding.predicate, options);
  const { selected, statuses } = scopeOf(approval.predicate, binding.predicate, options);
  const configuration = openConfiguration(evidence, approval.predicate);
  const isSealed = links.some(({ name, flaw }) => name === "seal" && !flaw);
  if (!isSealed) for (const name of [FILES.record, FILES.calls, FILES.visits, FILES.abort]) checkSmall(evidence, name);
  const [unsealedAbort] = seal ? [] : await parseAll(evidence, FILES.abort, Abort);

  const { findings, flaws } = await evaluate({
    program,
    unrepeatableUse,
    binding,
    configuration,
    statuses,
    seal: seal?.predicate,
    unsealedAbort,
    scenarios: manifest.scenarios.filter(({ id }) => binding.predicate.scenarios.includes(id)),
    record: parseLines(evidence, FILES.record, Entry),
    calls: await parseAll(evidence, FILES.calls, ModelCall),
    visits: await parseAll(evidence, FILES.visits, Visit),
  });
  const chosen = manifest.scenarios.filter(({ id }) => selected.includes(id));
  return {
    scenarios: chosen.map((each) => scenarioVerdict(each, statuses, findings, [...earlierCauses, ...flaws])),
    omitted: manifest.scenarios.map(({ id }) => id).filter((id) => !selected.includes(id)),
    causes: flaws,
  };
}

/** A scenario's result depends on `earlierCauses`, which are those of the proofs. Throws only `UsageError`. */
export async function applyRules(
  evidence: Evidence,
  chain: Chain,
  options: JudgeOptions,
  earlierCauses: readonly Cause[],
): Promise<Applied> {
  try {
    return await apply(evidence, chain, options, earlierCauses);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    return { scenarios: [], omitted: [], causes: [causeOf(error)] };
  }
}
