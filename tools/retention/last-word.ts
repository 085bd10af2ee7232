/** What the log must say of a run's evidence before that evidence is removed. */
import type { KeyObject } from "node:crypto";
import { unpackArchive } from "../../evidence-schema/archive.ts";
import type { LoggedRun } from "../../evidence-schema/attempts.ts";
import { bytesOf } from "../../evidence-schema/bulk.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { approvalIn } from "../../evidence-schema/shards.ts";
import { type AttemptEvent, openApproval, openStatement } from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { Rejudger } from "../../publisher/rejudge.ts";
import { failuresAmong, rulesIn } from "../../reports/failures.ts";
import type { Records } from "../../service/api/formats.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";

export type LastWord = Extract<AttemptEvent, { kind: "pruned" }>;

/** The verdict that the approved judge signed on the very seal that the log names. It spares judging again. */
async function signedVerdictOf(logged: LoggedRun, records: Records, owners: readonly KeyObject[]): Promise<Verdict> {
  const evidence = await unpackArchive((await records.evidence(logged.run)) ?? Buffer.alloc(0));
  const approval = await openApproval(approvalIn(evidence), owners);
  const envelope = String(await bytesOf(evidence.get(FILES.verdict)));
  const { predicate: verdict } = await openStatement(
    "verdict",
    envelope,
    parsePublicKey(approval.predicate.keys.judge),
  );
  const isOfRun = approval.digest === logged.approval && verdict.seal === logged.ended?.seal;
  if (!isOfRun) throw new Error(`The verdict is not that of ${logged.run}.`);
  return verdict;
}

export async function lastWordOn(logged: LoggedRun, records: Records, owners: readonly KeyObject[]): Promise<LastWord> {
  const signed = await signedVerdictOf(logged, records, owners).catch(() => undefined);
  const rejudger = new Rejudger(records, owners, findBundle, judgeEvidence, () => logged.key);
  const { verdict, isWhole } = signed ? { verdict: signed, isWhole: true } : await rejudger.rejudge(logged);
  const failed = isWhole ? failuresAmong(rulesIn(verdict)).map(({ id }) => id) : [];
  return { kind: "pruned", failed, wasWhole: isWhole };
}
