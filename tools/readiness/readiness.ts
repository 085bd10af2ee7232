/** Reads a controller's records, and judges its last daily runs again. */
import type { KeyObject } from "node:crypto";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { ControllerReader, type Snapshot } from "../../publisher/reader.ts";
import { type Readiness, readiness } from "../../publisher/readiness.ts";
import { Rejudger } from "../../publisher/rejudge.ts";
import type { Records } from "../../service/api/formats.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";

export async function readinessOf(
  records: Records,
  owners: readonly KeyObject[],
  period: { readonly length: number; readonly graceSeconds: number },
): Promise<{ found: Readiness; snapshot: Snapshot }> {
  const reader = new ControllerReader(records, owners, async (held) => {
    if (held) return held;
    throw new Blocked("not-approved", `No service at ${records.address} holds an approval by this owner.`);
  });
  const snapshot = await reader.read(null);
  const rejudger = new Rejudger(records, owners, findBundle, judgeEvidence);
  return { found: await readiness(snapshot, rejudger, { ...period, now: Date.now() }), snapshot };
}
