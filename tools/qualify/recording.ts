/** What a good run recorded of one scenario, in a form that can be edited. */
import { type Evidence, parseAll, parseLines } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { Lanes } from "../../evidence-schema/lanes.ts";
import { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import { Entry, scenarioOf } from "../../evidence-schema/record.ts";

/** An entry of the record, with its line of a witness if it has one. */
export interface Item {
  entry: Entry;
  call?: ModelCall | undefined;
  visit?: Visit | undefined;
}

/** One play, from its `begin` entry on. */
export type Recording = readonly Item[];

/** By scenario. Of a scenario that had an isolated retry, it gives the retry. */
export async function readRecordings(
  evidence: Evidence,
  scenarios: readonly string[],
): Promise<Map<string, Recording>> {
  const calls = await parseAll(evidence, FILES.calls, ModelCall);
  const visits = await parseAll(evidence, FILES.visits, Visit);
  const itemOf = (entry: Entry): Item => {
    if (entry.kind === "model-call" || entry.kind === "model-refused") return { entry, call: calls[entry.call] };
    return entry.kind === "visit" ? { entry, visit: visits[entry.visit] } : { entry };
  };

  const lanes = new Lanes();
  const recordings = new Map<string, Item[]>();
  const underWay = new Set<string>();
  for await (const entries of parseLines(evidence, FILES.record, Entry)) {
    for (const entry of entries) {
      lanes.note(entry);
      if (entry.kind === "begin" && scenarios.includes(entry.scenario)) {
        recordings.set(entry.scenario, []);
        underWay.add(entry.scenario);
      }
      const owner = scenarioOf(entry);
      const concerned = owner === null ? [...underWay].filter((id) => lanes.concerns(entry, id)) : [owner];
      for (const id of concerned) recordings.get(id)?.push(itemOf(entry));
      if (entry.kind === "end") underWay.delete(entry.scenario);
    }
  }
  return recordings;
}
