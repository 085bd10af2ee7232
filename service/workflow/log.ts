/** The workflow's third job: enters each planned run in the one attempt log, from the state folder that its runner left. */
import type { KeyObject } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { AttemptLog, termsOf } from "../../controller/state/attempts.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { checkStretch } from "../../evidence-schema/attempts.ts";
import { describeCandidate } from "../../evidence-schema/candidate.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import type { Approval, Attempt, AttemptEvent, Signed } from "../../evidence-schema/statements.ts";
import type { LocalRecords } from "../../tools/runs/local-records.ts";
import type { PlannedRun } from "../api/plan.ts";

export interface LogRequest {
  readonly records: LocalRecords;
  /** Has a state folder for each run, named by the run's id. */
  readonly incoming: string;
  readonly location: string;
  readonly approval: Signed<Approval>;
  readonly owner: KeyObject;
  /** The controller's. */
  readonly key: KeyObject;
}

/** Only what the approved controller signed of this very run is taken over. */
async function entriesOf(id: string, { incoming, approval, key }: LogRequest): Promise<Attempt[]> {
  const { attempts } = await checkStretch((await new AttemptLog(join(incoming, id)).logPage(0)).entries, null);
  return attempts.filter((each) => each.run === id && each.approval === approval.digest && each.key === publicPem(key));
}

/** For a run whose runner left no entry. It is logged all the same, so that it counts as a try and its check says so. */
async function beginningOf({ ref, base, pull, daily }: PlannedRun, request: LogRequest): Promise<AttemptEvent> {
  const asked = describeCandidate({ kind: "git", location: request.location, ref, base });
  const terms = await termsOf(request.approval, request.owner);
  return { kind: "began", asked, ...terms, daily, git: { ref, base }, filtered: false, forPull: pull };
}

/** Gives the run's result. A run that is in the log already is left as it is. */
export async function logPlannedRun(planned: PlannedRun, request: LogRequest): Promise<string> {
  const { records, incoming, approval, key } = request;
  const { id: run } = planned;
  if (await records.log.find(run)) return "in the log already";
  const append = (event: AttemptEvent, at?: string): Promise<void> =>
    records.log.append({ run, approval: approval.digest }, event, key, at);

  const entries = await entriesOf(run, request);
  const archive = await new RunFolder(join(incoming, run), run).readArchive();
  if (archive) {
    const folder = new RunFolder(records.address, run);
    mkdirSync(folder.path, { recursive: true });
    folder.keep(archive);
  }
  if (!entries.some(({ event }) => event.kind === "began")) await append(await beginningOf(planned, request));
  for (const { event, at } of entries) await append(event, at);
  const end = entries.map(({ event }) => event).find((event) => event.kind === "ended");
  if (!end) await append({ kind: "abandoned", archive: archive && sha256(archive) });
  return end?.result ?? "abandoned";
}
