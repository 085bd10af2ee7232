/** The judge: evidence and the owner's public key go in, a verdict comes out. It uses no network and no clock. */
import type { KeyObject } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type Contract, loadBundle } from "../contracts/kit/host.ts";
import { Blocked, type Cause, causeOf, UsageError } from "../evidence-schema/blocked.ts";
import { type Evidence, parseAll, parseLines } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { rulesOf } from "../evidence-schema/manifest.ts";
import { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { Receipt, stageReports } from "../evidence-schema/receipt.ts";
import { Entry } from "../evidence-schema/record.ts";
import { requireRules, selectScenarios } from "../evidence-schema/selection.ts";
import { partsOf, shardsIn } from "../evidence-schema/shards.ts";
import type { Approval, Binding, Signed } from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { type Chain, checkChain } from "./chain.ts";
import { evaluate } from "./evaluate.ts";
import { join, type Weighed } from "./join.ts";
import { checkSmall, isFromRepository, openConfiguration } from "./proofs.ts";
import { scenarioVerdict, tally } from "./tally.ts";

/** What the caller trusts and asks for. None of it comes from the evidence. */
export interface Terms {
  readonly owners: readonly KeyObject[];
  /** If given, evidence under any other approval is blocked. */
  readonly current?: Signed<Approval> | undefined;
  bundle(digest: string): Buffer | undefined;
  /** If set, one shard by itself is blocked for want of the others. Otherwise it is a run that left scenarios out. */
  readonly whole?: boolean;
  readonly only?: readonly string[] | undefined;
  readonly require?: readonly string[] | undefined;
}

/** What a step found, and what keeps the run from passing. A step that cannot be done gives only the latter. */
type Found<T> = Partial<T> & { readonly causes: readonly Cause[] };

function notDone(error: unknown): { causes: Cause[] } {
  if (error instanceof UsageError) throw error;
  return { causes: [causeOf(error)] };
}

function supersededBy(current: Signed<Approval> | undefined, { approval }: Chain): Cause[] {
  if (!current || !approval || current.digest === approval.digest) return [];
  const name = ({ predicate, digest }: Signed<Approval>): string => `${predicate.version} (${digest.slice(0, 12)})`;
  const reason = `The run had approval ${name(approval)}, but the current one is ${name(current)}.`;
  return [{ code: "approval-superseded", reason }];
}

/** The root cause comes first: what ended the run early, or a statement that does not verify and so has the wrong digest too. */
function causesIn({ links, seal }: Chain): Cause[] {
  const unverified = links.filter(({ statement }) => !statement);
  const verified = links.filter(({ statement }) => statement);
  const flaws = [...unverified, ...verified].flatMap(({ flaw }) => flaw ?? []);
  return seal?.predicate.aborted ? [seal.predicate.aborted, ...flaws] : flaws;
}

async function readStages(evidence: Evidence): Promise<Found<Pick<Verdict, "stages">>> {
  checkSmall(evidence, FILES.receipts);
  return { stages: stageReports(await parseAll(evidence, FILES.receipts, Receipt)), causes: [] };
}

/** The scenarios and the roster that the caller asks for. Throws `UsageError` if they cannot be had. */
export function checkRequest(
  approval: Approval,
  binding: Binding,
  { only = [], require = [] }: Pick<Terms, "only" | "require">,
): { selected: string[]; roster: Approval["rules"] } {
  if (!approval.selfApproved && require.length > 0) {
    throw new UsageError("--require is for self-approved runs. In an approved one, the owner decides what counts.");
  }
  // Every shard of a run is judged with the same flags, though these may be about another shard's scenarios.
  const asked = selectScenarios(binding.shard?.of ?? binding.scenarios, only);
  const selected = binding.scenarios.filter((id) => asked.includes(id));
  return { selected, roster: requireRules(approval.rules, require, asked) };
}

/** The only place where the judge loads a bundle's code, and only that which the trusted owner approved. */
function openContract({ bundle, rules }: Approval, { scenarios }: Binding, terms: Terms): Contract {
  const bytes = terms.bundle(bundle);
  if (!bytes) throw new Blocked("bundle-unavailable", `The approved bundle ${bundle} is not in the store.`);
  const contract = loadBundle(bytes, bundle);
  const { manifest } = contract;
  const sameRules = isDeepStrictEqual(new Set(Object.keys(rules)), new Set(rulesOf(manifest).map(({ id }) => id)));
  if (!sameRules || !scenarios.every((bound) => manifest.scenarios.some(({ id }) => id === bound))) {
    throw new Blocked("not-approved", "The approved roster, the bundle and the run do not name the same rules.");
  }
  return contract;
}

/** `causes` are those found so far. A scenario's own result depends on them. */
async function applyRules(
  evidence: Evidence,
  { approval, binding, seal, links }: Chain,
  terms: Terms,
  causes: readonly Cause[],
): Promise<Found<Pick<Verdict, "scenarios" | "omitted">>> {
  if (!approval || !binding) return { causes: [] };
  const { manifest, program } = openContract(approval.predicate, binding.predicate, terms);
  const { selected, roster } = checkRequest(approval.predicate, binding.predicate, terms);
  const configuration = openConfiguration(evidence, approval.predicate);
  const isSealed = links.some(({ name, flaw }) => name === "seal" && !flaw);
  if (!isSealed) for (const name of [FILES.record, FILES.calls, FILES.visits]) checkSmall(evidence, name);

  const { findings, flaws } = await evaluate({
    record: parseLines(evidence, FILES.record, Entry),
    calls: await parseAll(evidence, FILES.calls, ModelCall),
    visits: await parseAll(evidence, FILES.visits, Visit),
    scenarios: manifest.scenarios.filter(({ id }) => binding.predicate.scenarios.includes(id)),
    seal: seal?.predicate,
    ...{ program, binding, configuration, roster },
  });
  const chosen = manifest.scenarios.filter(({ id }) => selected.includes(id));
  return {
    scenarios: chosen.map((each) => scenarioVerdict(each, roster, findings, [...causes, ...flaws])),
    omitted: manifest.scenarios.map(({ id }) => id).filter((id) => !selected.includes(id)),
    causes: flaws,
  };
}

/** What was run, and on which terms, as far as the statements that say so verify. */
function subjectOf({ approval, binding, provenance, seal }: Chain): Partial<Verdict> {
  const bound = binding?.predicate;
  const fromRepository = provenance && approval && isFromRepository(provenance.predicate, approval.predicate);
  return {
    run: (seal ?? binding)?.predicate.run,
    selfApproved: approval?.predicate.selfApproved,
    repository: fromRepository ? (approval.predicate.repository ?? undefined) : undefined,
    sandboxed: bound?.sandboxed,
    candidate: bound?.candidate,
    source: provenance?.predicate.source,
    approval: approval?.digest,
    bundle: approval?.predicate.bundle,
    configuration: approval?.predicate.configuration,
    seal: seal?.digest,
    shard: bound?.shard && { ...bound.shard, scenarios: bound.scenarios },
  };
}

function withoutRepeats(causes: readonly Cause[]): Cause[] {
  return causes.filter((cause, index) => causes.findIndex(({ reason }) => reason === cause.reason) === index);
}

async function judgeOne(evidence: Evidence, terms: Terms): Promise<Weighed> {
  const chain = await checkChain(evidence, terms.owners);
  const receipts: Found<Pick<Verdict, "stages">> = await readStages(evidence).catch(notDone);
  const ofProofs = [...supersededBy(terms.current, chain), ...causesIn(chain), ...receipts.causes];
  const played: Found<Verdict> = await applyRules(evidence, chain, terms, ofProofs).catch(notDone);

  const causes = withoutRepeats([...ofProofs, ...played.causes]);
  const { scenarios = [], omitted = [] } = played;
  const verdict: Verdict = {
    format: "assay.verdict/1",
    ...tally(scenarios, causes),
    ...subjectOf(chain),
    stages: receipts.stages,
    omitted,
    scenarios,
  };
  return { verdict, causes, roster: chain.approval?.predicate.rules };
}

/** Throws only `UsageError`. All else that goes wrong is a blocked verdict. */
export async function judge(evidence: Evidence, terms: Terms): Promise<Verdict> {
  const parts: Weighed[] = [];
  for (const part of partsOf(evidence)) parts.push(await judgeOne(part, terms));
  const [{ verdict }] = parts as [Weighed];
  return shardsIn(evidence).length > 0 || (terms.whole && verdict.shard) ? join(parts) : verdict;
}
