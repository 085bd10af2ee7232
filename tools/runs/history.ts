/** The attempt log, as one summary for each run. */
import { existsSync } from "node:fs";
import { RunFolder, runsWithFolder } from "../../controller/state/run-folder.ts";
import type { FoundBreak, LoggedRun } from "../../evidence-schema/attempts.ts";
import type { Cause } from "../../evidence-schema/blocked.ts";
import type { Candidate, Source } from "../../evidence-schema/candidate.ts";
import { flawsAmong, gapsByAnyKey } from "../../evidence-schema/gaps.ts";
import { keyId, parsePublicKey } from "../../evidence-schema/keys.ts";
import type { Gap } from "../../evidence-schema/statements.ts";
import type { Result } from "../../evidence-schema/verdict.ts";
import { checkEachPage, readLatest } from "../../platform/log/pages.ts";
import { home } from "../../platform/places.ts";
import type { Records } from "../../service/api/formats.ts";
import { LocalRecords } from "./local-records.ts";
import { readLog } from "./log-of.ts";

export interface RunSummary {
  readonly run: string;
  readonly startedAt: string;
  readonly asked: string;
  readonly daily: boolean;
  /** The pull request for whose check the run was made. */
  readonly pull: number | null;
  /** Whether it left scenarios out, as the run of `assay doctor` does. Its pass is then no pass of the contract. */
  readonly filtered: boolean;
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
  readonly pruned: boolean;
  readonly keepsStorage: boolean;
  /** These two are paths. They are null if the files are gone, or if the controller is on another machine. */
  readonly evidence: string | null;
  readonly storage: string | null;
}

/** What is wrong with the entries that were read, and what the owner has accepted. */
export interface LogHealth {
  readonly flaws: Cause[];
  readonly gaps: Gap[];
}

export interface Listing extends LogHealth {
  readonly runs: AsyncIterable<RunSummary>;
  readonly hasEarlier: boolean;
}

async function* summaries(runs: Iterable<LoggedRun>, records: Records): AsyncGenerator<RunSummary> {
  const withStorage = new Set(await records.keptStorage());
  const withFolderHere = new Set(records instanceof LocalRecords ? runsWithFolder(records.address) : []);
  const keyIds = new Map<string, string>();
  for (const logged of runs) {
    const { run, key, began, bound, ended, state } = logged;
    const folder = withFolderHere.has(run) ? new RunFolder(records.address, run) : undefined;
    const controller = keyIds.get(key) ?? (await keyId(parsePublicKey(key)));
    if (!began.selfApproved) keyIds.set(key, controller);
    yield {
      run,
      startedAt: logged.at,
      asked: began.asked,
      daily: began.daily ?? false,
      pull: began.forPull ?? null,
      filtered: began.filtered ?? false,
      selfApproved: began.selfApproved,
      approval: logged.approval,
      controller,
      candidate: bound?.candidate ?? null,
      source: bound?.source ?? null,
      state,
      result: ended?.result ?? (state === "abandoned" ? "blocked" : null),
      failed: logged.failed,
      blocked: ended?.blocked ?? [],
      pruned: logged.prunings.length > 0,
      keepsStorage: withStorage.has(run),
      evidence: folder && existsSync(folder.archive) ? folder.archive : null,
      storage: folder && withStorage.has(run) ? folder.storage : null,
    };
  }
}

async function healthOf(breaks: readonly FoundBreak[], records: Records): Promise<LogHealth> {
  const gaps = await gapsByAnyKey((await records.state()).gaps);
  return { flaws: flawsAmong(breaks, gaps), gaps };
}

/** Where this machine's controller keeps a run's evidence. */
export function keptArchive(run: string): string {
  return new RunFolder(home(), run).archive;
}

/** The latest `count` runs, or with no count all runs. Oldest first. */
export async function listRuns(records: Records, count?: number): Promise<Listing> {
  if (count !== undefined) {
    const { runs, breaks, hasEarlier } = await readLatest(records, count);
    return { runs: summaries(runs, records), hasEarlier, ...(await healthOf(breaks, records)) };
  }
  const log = await readLog(records);
  return { runs: summaries(log.all(), records), hasEarlier: false, ...(await healthOf(log.breaks, records)) };
}

export interface WholeLog extends LogHealth {
  readonly entries: number;
  readonly breaks: readonly FoundBreak[];
  readonly last: string | null;
  /** Whether the log has the entry that was asked for. */
  readonly hasSought: boolean;
}

/** Checks every signature and every link again, with no index. `sought` is the digest of an entry. */
export async function checkWholeLog(records: Records, sought?: string): Promise<WholeLog> {
  const breaks: FoundBreak[] = [];
  let entries = 0;
  let last: string | null = null;
  let hasSought = false;
  for await (const stretch of checkEachPage(records)) {
    breaks.push(...stretch.breaks);
    entries += stretch.attempts.length;
    last = stretch.last;
    if (last === sought || stretch.attempts.some(({ previous }) => previous === sought)) hasSought = true;
  }
  return { entries, breaks, last, hasSought, ...(await healthOf(breaks, records)) };
}
