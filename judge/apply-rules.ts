/** Loads the approved bundle, and has its rules applied to the record. */
import { isDeepStrictEqual } from "node:util";
import { type Contract, loadBundle } from "../contracts/kit/host.ts";
import { Blocked, type Cause, causeOf, UsageError } from "../evidence-schema/blocked.ts";
import { type Evidence, parseAll, parseLines } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { rulesOf } from "../evidence-schema/manifest.ts";
import { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { Entry } from "../evidence-schema/record.ts";
import { Abort, type Approval, type Binding, type Signed } from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import type { Chain } from "./chain.ts";
import { evaluate, type RecordedRun } from "./evaluate.ts";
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

/** All that `evaluate` takes from the evidence. `approval` and `binding` are the chain's. */
export async function openRun(
  evidence: Evidence,
  { seal, links }: Chain,
  approval: Approval,
  binding: Signed<Binding>,
): Promise<Omit<RecordedRun, "program" | "scenarios" | "statuses">> {
  const configuration = openConfiguration(evidence, approval);
  const isSealed = links.some(({ name, flaw }) => name === "seal" && !flaw);
  if (!isSealed) for (const name of [FILES.record, FILES.calls, FILES.visits, FILES.abort]) checkSmall(evidence, name);
  const [unsealedAbort] = seal ? [] : await parseAll(evidence, FILES.abort, Abort);
  return {
    binding,
    configuration,
    seal: seal?.predicate,
    unsealedAbort,
    record: parseLines(evidence, FILES.record, Entry),
    calls: await parseAll(evidence, FILES.calls, ModelCall),
    visits: await parseAll(evidence, FILES.visits, Visit),
  };
}

async function apply(
  evidence: Evidence,
  chain: Chain,
  options: JudgeOptions,
  earlierCauses: readonly Cause[],
): Promise<Applied> {
  const { approval, binding } = chain;
  if (!approval || !binding) return { scenarios: [], omitted: [], causes: [] };
  const { manifest, program, unrepeatableUse } = loadApprovedContract(approval.predicate, binding.predicate, options);
  const { selected, statuses } = scopeOf(approval.predicate, binding.predicate, options);
  const { findings, flaws } = await evaluate({
    ...(await openRun(evidence, chain, approval.predicate, binding)),
    program,
    unrepeatableUse,
    statuses,
    scenarios: manifest.scenarios.filter(({ id }) => binding.predicate.scenarios.includes(id)),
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
