/** The judge: evidence and the owner's public key go in, a verdict comes out. It uses no network and no clock. */
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { type Evidence, parseAll } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { Receipt, stageReports } from "../evidence-schema/receipt.ts";
import { partsOf, shardsIn } from "../evidence-schema/shards.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { applyRules } from "./apply-rules.ts";
import { type Chain, causesIn, checkChain } from "./chain.ts";
import { nameContract } from "./contract-name.ts";
import { type JudgedPart, join } from "./join.ts";
import type { JudgeOptions } from "./options.ts";
import { checkSmall, isFromRepository } from "./proofs.ts";
import { tally } from "./tally.ts";

/** Judges one run, or each shard of a run and then all together. Throws only `UsageError`: all other trouble is blocked. */
export async function judge(evidence: Evidence, options: JudgeOptions): Promise<Verdict> {
  const parts: JudgedPart[] = [];
  for (const part of partsOf(evidence)) parts.push(await judgePart(part, options));
  const { verdict } = parts[0] as JudgedPart;
  const hasShards = shardsIn(evidence).length > 0;
  const lacksOtherShards = options.whole && verdict.shard !== undefined;
  return hasShards || lacksOtherShards ? join(parts) : verdict;
}

/** Each step gives data, and the causes for which the run cannot pass. No step hides what another finds. */
async function judgePart(evidence: Evidence, options: JudgeOptions): Promise<JudgedPart> {
  const chain = await checkChain(evidence, options.owners);
  const superseded = checkCurrent(chain, options.current);
  const receipts = await readStages(evidence);
  const causesOfProofs = [...superseded, ...causesIn(chain), ...receipts.causes];

  const applied = await applyRules(evidence, chain, options, causesOfProofs);
  const causes = withoutRepeats([...causesOfProofs, ...applied.causes]);

  const verdict: Verdict = {
    format: "assay.verdict/1",
    ...tally(applied.scenarios, causes),
    ...nameContract(chain, options),
    ...describeRun(chain),
    stages: receipts.stages,
    omitted: applied.omitted,
    scenarios: applied.scenarios,
  };
  return { verdict, causes, statuses: chain.approval?.predicate.rules };
}

function checkCurrent({ approval }: Chain, current: Signed<Approval> | undefined): Cause[] {
  if (!current || !approval || current.digest === approval.digest) return [];
  const name = ({ predicate, digest }: Signed<Approval>): string => `${predicate.version} (${digest.slice(0, 12)})`;
  const reason = `The run had approval ${name(approval)}, but the current one is ${name(current)}.`;
  return [{ code: "approval-superseded", reason }];
}

async function readStages(evidence: Evidence): Promise<Pick<Verdict, "stages"> & { causes: Cause[] }> {
  try {
    checkSmall(evidence, FILES.receipts);
    return { stages: stageReports(await parseAll(evidence, FILES.receipts, Receipt)), causes: [] };
  } catch (error) {
    return { causes: [causeOf(error)] };
  }
}

/** What was run, and on which terms, as far as the statements that say so verify. */
function describeRun({ approval, binding, provenance, seal }: Chain): Partial<Verdict> {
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
    bailed: seal?.predicate.aborted?.code === "bailed" ? true : undefined,
    shard: bound?.shard && { ...bound.shard, scenarios: bound.scenarios },
  };
}

function withoutRepeats(causes: readonly Cause[]): Cause[] {
  return causes.filter((cause, index) => causes.findIndex(({ reason }) => reason === cause.reason) === index);
}
