/** Shares a round's record out among its scenarios, in the form in which a rule reads a record. */
import { inflate, validate } from "../../contracts/kit/host.ts";
import type { Observations } from "../../contracts/kit/program.ts";
import { type Evidence, parseAll } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { Lanes } from "../../evidence-schema/lanes.ts";
import { ModelCall } from "../../evidence-schema/provider.ts";
import { Entry, scenarioOf } from "../../evidence-schema/record.ts";

/** The plays of each scenario, by the scenario's id. They only describe failures: the judge has decided what failed. */
export async function playsIn(evidence: Evidence): Promise<Map<string, Observations[]>> {
  const calls = await parseAll(evidence, FILES.calls, ModelCall);
  const plays = new Map<string, Observations[]>();
  const underWay = new Map<string, Entry[]>();
  const lanes = new Lanes();
  for (const entry of await parseAll(evidence, FILES.record, Entry)) {
    lanes.note(entry);
    if (entry.kind === "begin") {
      const entries: Entry[] = [];
      const earlier = plays.get(entry.scenario) ?? [];
      plays.set(entry.scenario, [...earlier, { entries, calls, visits: [], validate, inflate }]);
      underWay.set(entry.scenario, entries);
    }
    const owner = scenarioOf(entry);
    for (const scenario of owner === null ? underWay.keys() : [owner]) {
      if (lanes.concerns(entry, scenario)) underWay.get(scenario)?.push(entry);
    }
    if (entry.kind === "end") underWay.delete(entry.scenario);
  }
  return plays;
}
