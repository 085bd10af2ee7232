/** The owner's word that one attempt no longer counts. It reads the log alone, so no bundle's code runs beside the owner's key. */
import type { KeyObject } from "node:crypto";
import type { LoggedRun } from "../../evidence-schema/attempts.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { signStatement, Waiver } from "../../evidence-schema/statements.ts";
import { isUnderWay } from "../../publisher/reader.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import type { LocalRecords } from "../runs/local-records.ts";
import { readLog } from "../runs/log-of.ts";

export async function waive(
  records: ServiceClient | LocalRecords,
  run: string,
  reason: string,
  owner: KeyObject,
): Promise<LoggedRun> {
  const found = (await readLog(records)).find(run);
  // The attempt of a controller that died may never get an end, and counts against a pass all the same.
  const isLive = found?.state === "unfinished" && isUnderWay(run, records, await records.state());
  if (!found || isLive) throw new UsageError(`No run ${run} has ended. \`assay runs\` lists them.`);
  const { approval } = found;
  const parsed = Waiver.safeParse({ run, approval, reason, at: new Date().toISOString() });
  if (!parsed.success) throw new UsageError("Give a reason of at most 500 characters.");
  const { envelope } = await signStatement("waiver", parsed.data, { approval }, owner);
  await records.waive(envelope);
  return found;
}
