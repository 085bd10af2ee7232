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
import {
  type Approval,
  type Binding,
  openApproval,
  type Predicate,
  type Provenance,
  type Seal,
  type Signed,
} from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { join, type Weighed } from "./join.ts";
import {
  checkBinding,
  checkCurrent,
  checkFiles,
  checkProvenance,
  checkSmall,
  checkWitness,
  file,
  openConfiguration,
  openProof,
} from "./proofs.ts";
import { checkBeginnings, checkCalls, checkRestarts, checkSequence } from "./record.ts";
import { Replay } from "./replay.ts";
import { Takes } from "./takes.ts";
import { scenarioVerdict, tally, YIELD_TO_FAILURE } from "./tally.ts";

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

interface Proofs {
  readonly approval: Signed<Approval>;
  readonly seal: Signed<Seal> | undefined;
  readonly binding: Signed<Binding> | undefined;
  readonly provenance: Signed<Provenance> | undefined;
  /** Whether each file is the one that was sealed. */
  readonly intact: boolean;
}

/** Notes each check that fails, and goes on, so that a blocked verdict still shows what was observed. */
class Doubts {
  readonly causes: Cause[] = [];

  add(cause: Cause | null | undefined): void {
    if (cause && !this.causes.some(({ reason }) => reason === cause.reason)) this.causes.push(cause);
  }

  async check<T>(check: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      if (error instanceof UsageError) throw error;
      this.add(causeOf(error));
      return undefined;
    }
  }
}

async function checkProofs(evidence: Evidence, approval: Signed<Approval>, doubts: Doubts): Promise<Proofs> {
  const seal = await doubts.check(() => openProof(evidence, "seal", approval, undefined));
  const { run, aborted } = seal?.predicate ?? {};
  // A run that was cut short may never have got this far. It cannot pass, and its seal says why.
  const open = <Kind extends "provenance" | "binding" | "witness" | "sites">(
    kind: Kind,
    due: boolean,
  ): Promise<Signed<Predicate<Kind>> | undefined> | undefined =>
    due || evidence.has(FILES[kind]) ? doubts.check(() => openProof(evidence, kind, approval, run)) : undefined;
  const binding = await open("binding", !aborted);
  const witness = await open("witness", !aborted);
  const sites = await open("sites", evidence.has(FILES.visits) && !aborted);
  const provenance = await open(
    "provenance",
    ["git", "release", "image"].includes(binding?.predicate.candidate.kind ?? ""),
  );

  const intact = (seal && (await doubts.check(() => checkFiles(evidence, seal.predicate)))) ?? false;
  if (witness) await doubts.check(() => checkWitness(evidence, FILES.calls, witness.predicate));
  if (sites) await doubts.check(() => checkWitness(evidence, FILES.visits, sites.predicate));
  doubts.add(aborted);
  if (binding) await doubts.check(() => checkBinding(binding.predicate, approval.predicate));
  if (binding && provenance) await doubts.check(() => checkProvenance(provenance.predicate, binding.predicate));
  // A failure outlasts a lost verifier, but only with the provider's word beside it.
  if (!witness && aborted && YIELD_TO_FAILURE.includes(aborted.code)) await open("witness", true);
  return { approval, seal, binding, provenance, intact };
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

/** The only place where the judge runs a bundle's code, and only that which the trusted owner approved. */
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

async function checkScenarios(
  evidence: Evidence,
  { approval: { predicate: approval }, seal, binding, intact }: Proofs,
  terms: Terms,
  doubts: Doubts,
): Promise<Pick<Verdict, "scenarios" | "omitted"> | undefined> {
  if (!binding) return undefined;
  const { manifest, program } = openContract(approval, binding.predicate, terms);
  const { selected, roster } = checkRequest(approval, binding.predicate, terms);
  const configuration = openConfiguration(evidence, approval);

  if (!intact) for (const name of [FILES.record, FILES.calls, FILES.visits]) checkSmall(evidence, name);
  const calls = await parseAll(evidence, FILES.calls, ModelCall);
  const visits = await parseAll(evidence, FILES.visits, Visit);
  const chosen = manifest.scenarios.filter(({ id }) => selected.includes(id));
  const facts = { program, calls, visits, binding: binding.predicate, seal: seal?.predicate, configuration };

  const checks = [checkSequence(seal?.predicate), checkRestarts(), checkCalls(calls), checkBeginnings(binding)];
  const replay = new Replay(program, binding.predicate.seed, configuration);
  const takes = new Takes(chosen, replay.player, facts);
  for await (const entries of parseLines(evidence, FILES.record, Entry)) {
    for (const entry of entries) {
      for (const check of checks) check.next(entry);
      if (!replay.admits(entry)) continue;
      takes.add(entry);
      const moving = replay.player.feed(entry);
      if (moving) await moving;
    }
  }
  for (const check of checks) check.end?.();
  doubts.add(replay.cutBy);

  const scenarios = chosen.map((each) => scenarioVerdict(each, roster, takes.findings(each), doubts.causes));
  return { scenarios, omitted: manifest.scenarios.map(({ id }) => id).filter((id) => !selected.includes(id)) };
}

async function weigh(evidence: Evidence, terms: Terms): Promise<Weighed> {
  const doubts = new Doubts();
  const approval = await doubts.check(() => openApproval(String(file(evidence, FILES.approval)), terms.owners));
  if (approval) await doubts.check(() => checkCurrent(approval, terms.current));
  const proofs = approval && (await checkProofs(evidence, approval, doubts));
  const stages = await doubts.check(async () => {
    checkSmall(evidence, FILES.receipts);
    return stageReports(await parseAll(evidence, FILES.receipts, Receipt));
  });
  const judged = proofs && (await doubts.check(() => checkScenarios(evidence, proofs, terms, doubts)));
  const { scenarios, omitted } = judged ?? { scenarios: [], omitted: [] };
  const bound = proofs?.binding?.predicate;
  const verdict: Verdict = {
    format: "assay.verdict/1",
    ...tally(scenarios, doubts.causes),
    run: (proofs?.seal ?? proofs?.binding)?.predicate.run,
    selfApproved: approval?.predicate.selfApproved,
    repository: (proofs?.provenance?.predicate.source.kind === "git" && approval?.predicate.repository) || undefined,
    sandboxed: bound?.sandboxed,
    candidate: bound?.candidate,
    source: proofs?.provenance?.predicate.source,
    approval: approval?.digest,
    bundle: approval?.predicate.bundle,
    configuration: approval?.predicate.configuration,
    seal: proofs?.seal?.digest,
    stages,
    shard: bound?.shard && { ...bound.shard, scenarios: bound.scenarios },
    omitted,
    scenarios,
  };
  return { verdict, causes: doubts.causes, roster: approval?.predicate.rules };
}

/** Throws only `UsageError`. All else that goes wrong is a blocked verdict. */
export async function judge(evidence: Evidence, terms: Terms): Promise<Verdict> {
  const parts: Weighed[] = [];
  for (const part of partsOf(evidence)) parts.push(await weigh(part, terms));
  const [{ verdict }] = parts as [Weighed];
  return shardsIn(evidence).length > 0 || (terms.whole && verdict.shard) ? join(parts) : verdict;
}
