/** Reads from a traced run when each line of the server ran, and which scenarios were acting at those times. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { parseLines } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { readEvidence } from "../evidence-schema/read.ts";
import { Entry, scenarioOf } from "../evidence-schema/record.ts";
import type { Statement } from "./install-copy.ts";

/** Times are compared in slots of this length. */
const SLOT_MS = 250;
const LOG_LINE = /^--- (?:Lane|The second server of lane) (\d+) ---$|^assay-reached (\S+ \d+) (\d+)$/gm;

interface Moment {
  readonly lane: number;
  readonly slot: number;
}

function addTo<Value>(map: Map<string, Value[]>, key: string, value: Value): void {
  const values = map.get(key) ?? [];
  values.push(value);
  map.set(key, values);
}

/** The run is the benchmark's own, so the signature is not checked. */
function startOf(folder: string): number {
  const envelope = JSON.parse(readFileSync(join(folder, FILES.binding), "utf8"));
  const { payload } = z.object({ payload: z.string() }).parse(envelope);
  const statement = JSON.parse(Buffer.from(payload, "base64").toString());
  return Date.parse(z.object({ predicate: z.object({ startedAt: z.string() }) }).parse(statement).predicate.startedAt);
}

/** By file and line. */
function hitsIn(folder: string): Map<string, Moment[]> {
  const start = startOf(folder);
  const hits = new Map<string, Moment[]>();
  let lane = 1;
  for (const [, heading, line, time] of readFileSync(join(folder, FILES.log), "utf8").matchAll(LOG_LINE)) {
    if (heading) lane = Number(heading);
    if (line) addTo(hits, line, { lane, slot: Math.floor((Number(time) - start) / SLOT_MS) });
  }
  return hits;
}

/** By lane and slot, the scenario of each entry. The record's first entry follows the binding at once. */
async function activityIn(folder: string): Promise<Map<string, string[]>> {
  const lanes = new Map<string, number>();
  const activity = new Map<string, string[]>();
  let start: number | undefined;
  for await (const entries of parseLines(await readEvidence(folder), FILES.record, Entry)) {
    for (const entry of entries) {
      start ??= entry.ms;
      if (entry.kind === "begin") lanes.set(entry.scenario, entry.lane ?? 1);
      const scenario = scenarioOf(entry);
      if (scenario) addTo(activity, `${lanes.get(scenario)} ${Math.floor((entry.ms - start) / SLOT_MS)}`, scenario);
    }
  }
  return activity;
}

export class Trace {
  private constructor(
    private readonly hits: ReadonlyMap<string, Moment[]>,
    private readonly activity: ReadonlyMap<string, string[]>,
  ) {}

  /** `folder` has the run's evidence. */
  static async read(folder: string): Promise<Trace> {
    return new Trace(hitsIn(folder), await activityIn(folder));
  }

  hasRun(statement: Statement): boolean {
    return this.momentsOf(statement).length > 0;
  }

  /** The scenarios that may have run the statement, the likeliest first. Those that acted at the same time share the credit. */
  scenariosNear(statement: Statement): string[] {
    const scores = new Map<string, number>();
    for (const { lane, slot } of this.momentsOf(statement)) {
      const acting = new Set([slot - 1, slot, slot + 1].flatMap((near) => this.activity.get(`${lane} ${near}`) ?? []));
      for (const scenario of acting) scores.set(scenario, (scores.get(scenario) ?? 0) + 1 / acting.size);
    }
    return [...scores].sort(([, a], [, b]) => b - a).map(([scenario]) => scenario);
  }

  private momentsOf({ file, firstLine, lastLine }: Statement): Moment[] {
    const lines = Array.from({ length: lastLine - firstLine + 1 }, (_, offset) => `${file} ${firstLine + offset}`);
    return lines.flatMap((line) => this.hits.get(line) ?? []);
  }
}
