/** Applies the retention to the service's state folder. */
import { Blocked } from "../evidence-schema/blocked.ts";
import { count } from "../reports/text.ts";
import { prune } from "../tools/retention/prune.ts";
import { pruningSigner } from "../tools/retention/signer.ts";
import type { Service } from "./service.ts";

export async function pruneRecords({ settings, gate, jobs }: Service, stop: AbortSignal): Promise<void> {
  const { records, retention = {}, keys, owners, approval, say } = settings;
  // At the start of the service, no poll has said yet which changes are open.
  await gate?.poll(jobs.all);
  const { gated = [] } = (await gate?.view(jobs.all)) ?? {};
  const openCommits = gate?.status().trouble
    ? undefined
    : gated.flatMap(({ target, baseAlone }) => [target.ref, baseAlone.ref]);
  const signer = await pruningSigner(records, { keys, owners, approval: approval.current.predicate });
  const { runs, storages, bytes } = await prune({ records, retention, signer, openCommits, stop });
  if (runs + storages > 0)
    say(`Pruned the evidence of ${count(runs, "run")}, and the storage of ${count(storages, "run")}`);
  if (retention.bytes !== undefined && bytes > retention.bytes && !stop.aborted) {
    throw new Blocked(
      "disk-low",
      "The log and the runs that must stay take more than the retention's size. Raise that size.",
    );
  }
}
