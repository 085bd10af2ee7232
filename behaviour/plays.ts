/** Reads a record one play at a time, for those who describe it. No verdict rests on this file. */
import { type Evidence, parseAll, parseLines } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { Entry, scenarioOf } from "../evidence-schema/record.ts";
import { partsOf } from "../evidence-schema/shards.ts";

/** One scenario, played once. `calls` and `visits` are the whole witnesses, into which the entries point. */
export interface Play {
  readonly scenario: string;
  readonly entries: readonly Entry[];
  readonly calls: readonly ModelCall[];
  readonly visits: readonly Visit[];
}

async function* playsInPart(part: Evidence, isWanted: (scenario: string) => boolean): AsyncGenerator<Play> {
  const calls = await parseAll(part, FILES.calls, ModelCall);
  const visits = await parseAll(part, FILES.visits, Visit);
  const underWay = new Map<string, Entry[]>();
  for await (const batch of parseLines(part, FILES.record, Entry)) {
    for (const entry of batch) {
      const scenario = scenarioOf(entry);
      if (scenario === null || !isWanted(scenario)) continue;
      if (entry.kind === "begin") underWay.set(scenario, []);
      const entries = underWay.get(scenario);
      entries?.push(entry);
      if (entries && entry.kind === "end") {
        underWay.delete(scenario);
        yield { scenario, entries, calls, visits };
      }
    }
  }
  for (const [scenario, entries] of underWay) yield { scenario, entries, calls, visits };
}

/** In the order in which they end. A scenario that had an isolated retry comes twice. */
export async function* playsIn(evidence: Evidence, scenarios?: ReadonlySet<string>): AsyncGenerator<Play> {
  for (const part of partsOf(evidence)) yield* playsInPart(part, (scenario) => scenarios?.has(scenario) ?? true);
}
