/** Removes the storage that failed and blocked runs keep. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import type { LocalRecords } from "./local-records.ts";
import { readLog } from "./log-of.ts";

/** Gives how many runs had storage. Nothing is removed unless each named run has ended. */
export async function releaseStorage(
  records: ServiceClient | LocalRecords,
  named: readonly string[] | "all",
): Promise<number> {
  const kept = await records.keptStorage();
  const logged = (await readLog(records)).select({ runs: named === "all" ? kept : named });
  const states = new Map(logged.map(({ run, state }) => [run, state]));
  for (const id of named === "all" ? [] : named) {
    if (!states.has(id)) throw new UsageError(`There is no run ${id}. \`assay runs\` lists them.`);
    if (states.get(id) === "unfinished") throw new UsageError(`The run ${id} has not ended.`);
  }
  const hasEnded = (id: string): boolean => states.has(id) && states.get(id) !== "unfinished";
  const chosen = kept.filter((id) => hasEnded(id) && (named === "all" || named.includes(id)));
  for (const id of chosen) await records.removeStorage(id);
  return chosen.length;
}
