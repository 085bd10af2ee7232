/** The attempt log, as one summary for each run. */
import { existsSync } from "node:fs";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { type LoggedRun, openLog } from "../../evidence-schema/attempts.ts";
import type { Cause } from "../../evidence-schema/blocked.ts";
import type { Candidate, Source } from "../../evidence-schema/candidate.ts";
import { keyId, parsePublicKey } from "../../evidence-schema/keys.ts";
import type { Result } from "../../evidence-schema/verdict.ts";
import { home } from "../../platform/places.ts";
import type { Records } from "../../service/api/formats.ts";
import { LocalRecords } from "./local-records.ts";

export interface RunSummary {
  readonly run: string;
  readonly startedAt: string;
  readonly asked: string;
  readonly daily: boolean;
  readonly selfApproved: boolean;
  readonly approval: string;
  /** The id of the key that signed the run's first entry. */
  readonly controller: string;
  readonly candidate: Candidate | null;
  readonly source: Source | null;
  readonly state: LoggedRun["state"];
  readonly result: Result | null;
  readonly failed: readonly string[];
  readonly blocked: readonly string[];
  /** These two are paths. They are null if the files are gone, or if the controller is on another machine. */
  readonly evidence: string | null;
  readonly storage: string | null;
}

function ifPresent(path: string | undefined): string | null {
  return path !== undefined && existsSync(path) ? path : null;
}

async function summarise(logged: LoggedRun, records: Records): Promise<RunSummary> {
  const { run, began, bound, ended, state } = logged;
  const folder = records instanceof LocalRecords ? new RunFolder(records.address, run) : undefined;
  return {
    run,
    startedAt: logged.at,
    asked: began.asked,
    daily: began.daily ?? false,
    selfApproved: began.selfApproved,
    approval: logged.approval,
    controller: await keyId(parsePublicKey(logged.key)),
    candidate: bound?.candidate ?? null,
    source: bound?.source ?? null,
    state,
    result: ended?.result ?? (state === "abandoned" ? "blocked" : null),
    failed: logged.failed,
    blocked: ended?.blocked ?? [],
    evidence: ifPresent(folder?.archive),
    storage: ifPresent(folder?.storage),
  };
}

/** Where this machine's controller keeps a run's evidence. */
export function keptArchive(run: string): string {
  return new RunFolder(home(), run).archive;
}

export async function history(records: Records): Promise<{ runs: RunSummary[]; flaws: Cause[] }> {
  const { runs, flaws } = await openLog(await records.log());
  return { runs: await Promise.all(runs.map((run) => summarise(run, records))), flaws };
}
