/** The owner's word that the attempt log may be used though it has lost entries. */
import type { KeyObject } from "node:crypto";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { Gap, signStatement } from "../../evidence-schema/statements.ts";
import { readMemory } from "../../publisher/memory.ts";
import { ServiceClient } from "../../service/api/client.ts";
import { memoryFileIn } from "../publish/publishing.ts";
import { checkWholeLog } from "../runs/history.ts";
import type { LocalRecords } from "../runs/local-records.ts";

/** A publisher tells the service in each round. Without a service, the publisher shares the controller's folder. */
async function entrySeenByPublisher(records: ServiceClient | LocalRecords): Promise<string | undefined> {
  if (records instanceof ServiceClient) return (await records.state()).publisher?.log ?? undefined;
  return readMemory(memoryFileIn(records.address), Date.now()).log ?? undefined;
}

export async function acceptGap(records: ServiceClient | LocalRecords, reason: string, owner: KeyObject): Promise<Gap> {
  const seen = await entrySeenByPublisher(records);
  const { breaks, last: head, hasSought } = await checkWholeLog(records, seen);
  const cut = seen !== undefined && !hasSought ? { seen, head } : undefined;
  if (breaks.length === 0 && !cut) {
    const ifUnheard = seen ? "" : " No publisher has said yet which entries it has seen: let it finish a round first.";
    throw new UsageError(`The attempt log is whole, so there is no gap to accept.${ifUnheard}`);
  }
  const parsed = Gap.safeParse({ key: publicPem(owner), at: new Date().toISOString(), reason, breaks, cut });
  if (!parsed.success) throw new UsageError("Give a reason of at most 500 characters.");
  const { envelope } = await signStatement("gap", parsed.data, { "last-entry": head ?? sha256("") }, owner);
  await records.acceptGap(envelope);
  return parsed.data;
}
