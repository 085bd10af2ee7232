/** Reads a controller's records, and judges its last daily runs again. */
import type { KeyObject } from "node:crypto";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { ControllerReader, type Snapshot, snapshotOf } from "../../publisher/reader.ts";
import { type Readiness, readiness } from "../../publisher/readiness.ts";
import { Rejudger } from "../../publisher/rejudge.ts";
import type { Calendar } from "../../service/api/calendar.ts";
import type { Records } from "../../service/api/formats.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";
import { cachedIndexOf } from "../runs/log-of.ts";

export async function readinessOf(
  records: Records,
  owners: readonly KeyObject[],
  { calendar, ...period }: { readonly length: number; readonly graceSeconds: number; readonly calendar: Calendar },
): Promise<{ found: Readiness; snapshot: Snapshot }> {
  const reader = new ControllerReader(records, owners, cachedIndexOf(records), async (held) => {
    if (held) return held;
    throw new Blocked("not-approved", `No service at ${records.address} holds an approval by this owner.`);
  });
  const reading = await reader.read(null);
  const now = Date.now();
  const snapshot = snapshotOf(reading, reading.log.select({ daily: { days: period.length, now } }), records, []);
  const rejudger = new Rejudger(
    records,
    owners,
    findBundle,
    judgeEvidence,
    () => reading.current.predicate.keys.controller,
  );
  const { firstDailyRunAt: firstRunAt } = reading.log;
  return { found: await readiness(snapshot, { rejudger, calendar }, { ...period, now, firstRunAt }), snapshot };
}
